package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/secret"
)

// A Route is a share with its datastore: both ends of a transfer.
type Route struct {
	Datastore Datastore
	Share     Share
}

// RouteOf returns a share's route.
func RouteOf(ctx context.Context, q Querier, shareID string) (Route, error) {
	share, err := Shares.Get(ctx, q, shareID)
	if err != nil {
		return Route{}, err
	}
	datastore, err := Datastores.Get(ctx, q, share.Datastore)
	return Route{Datastore: datastore, Share: share}, err
}

// RoutesWakingBy returns, by share, the routes of the transfers that [WakingBy] picks.
func RoutesWakingBy(ctx context.Context, q Querier, now time.Time) (map[string]Route, error) {
	const waking = "id IN (SELECT share_id FROM transfers WHERE wake_at <= ?)"
	shares, err := Shares.All(ctx, q, Filter{waking, millis(now)})
	if err != nil {
		return nil, err
	}
	datastores, err := Datastores.All(ctx, q, Filter{"id IN (SELECT datastore_id FROM shares WHERE " + waking + ")", millis(now)})
	byID, routes := map[string]Datastore{}, map[string]Route{}
	for _, d := range datastores {
		byID[d.ID] = d
	}
	for _, share := range shares {
		if d, ok := byID[share.Datastore]; ok {
			routes[share.ID] = Route{Datastore: d, Share: share}
		}
	}
	return routes, err
}

// Define returns t in the engine's shape, without credentials.
func (r Route) Define(t Transfer) engine.Transfer {
	return engine.Transfer{
		Datastore:      r.Datastore.Datastore,
		Destination:    r.Share.Destination,
		TransferEntity: t.TransferEntity,
		Schedule:       t.Schedule,
	}
}

// Pinned is Define, with the times that a repeating transfer's ages have been fixed at.
func (r Route) Pinned(t Transfer) engine.Transfer {
	definition := r.Define(t)
	definition.TransferEntity = slices.Clone(t.TransferEntity)
	for i := range t.TransferEntity {
		if at := t.Memory.PinOf(i); t.Schedule.Repeats() && !at.IsZero() {
			definition.TransferEntity[i] = engine.Transfer{TransferEntity: t.TransferEntity[i : i+1]}.Pin(at).TransferEntity[0]
		}
	}
	return definition
}

// Unseal returns t with the route's credentials. It fails if they were given
// for other hosts than those that t names.
func (r Route) Unseal(key *secret.Key, t engine.Transfer) (engine.Transfer, error) {
	var err error
	if t.Datastore.Credentials, err = key.Open(r.Datastore.Sealed, t.Datastore.URL); err != nil {
		return t, fmt.Errorf("the datastore's credentials: %w", err)
	}
	if t.Destination.Credentials, err = key.Open(r.Share.Sealed, t.Destination.URL); err != nil {
		return t, fmt.Errorf("the destination's credentials: %w", err)
	}
	return t, nil
}
