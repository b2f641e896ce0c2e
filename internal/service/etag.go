package service

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// ErrStale means that a record has been edited since the caller read it.
var ErrStale = errors.New("it has been changed since you read it; read it again, and then repeat your change")

type ifMatchKey struct{}

// IfMatch returns a context under which a datastore, share or transfer is changed
// or deleted only if its ETag is among tags. Otherwise the error is [ErrStale].
// tags is as in an If-Match header, and "" sets no condition.
func IfMatch(ctx context.Context, tags string) context.Context {
	return context.WithValue(ctx, ifMatchKey{}, tags)
}

// checkETag must be called under the lock on the record.
func checkETag(ctx context.Context, record interface{ ETag() string }) error {
	tags, _ := ctx.Value(ifMatchKey{}).(string)
	if tags == "" {
		return nil
	}
	current := record.ETag()
	for tag := range strings.SplitSeq(tags, ",") {
		// A proxy that compresses replies marks their tags as weak.
		if tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/"); tag == "*" || tag == current {
			return nil
		}
	}
	return ErrStale
}

// lockUnchanged locks a record, and checks its ETag.
func lockUnchanged[T interface{ ETag() string }](ctx context.Context, tx *sql.Tx, lock func(context.Context, *sql.Tx, string) (T, error), id string) error {
	record, err := lock(ctx, tx, id)
	if err != nil {
		return err
	}
	return checkETag(ctx, record)
}
