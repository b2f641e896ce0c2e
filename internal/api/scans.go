package api

import (
	"cmp"
	"context"
	"time"

	"example.com/sluice/internal/service"
)

// A ScanFolder names the folder of a scan.
type ScanFolder struct {
	Path string `json:"path,omitempty" doc:"a folder below the datastore's URL (default: its top one)"`
}

// A ScanRequest asks for a scan.
type ScanRequest struct {
	ScanFolder
	Save bool `json:"save,omitempty" doc:"also save it, so that the next scan's changes count from this one"`
}

// A ScanToSave names a scan that has been looked at.
type ScanToSave struct {
	ScanFolder
	ScannedAt time.Time `json:"scannedAt,omitzero" doc:"refuse if the latest scan is not the one from this time"`
}

func (a *api) addScans() {
	s := a.service
	handle(a, operation{id: "scanDatastore", route: "POST /v1/datastores/{id}/scan", summary: "Scan a folder for changes since its saved scan"},
		func(ctx context.Context, in *byIDWithBody[*ScanRequest]) (service.ScanReport, error) {
			request := cmp.Or(in.Body, &ScanRequest{})
			report, err := s.Scan(ctx, in.ID, request.Path)
			if err == nil && request.Save {
				_, err = s.SaveScan(ctx, in.ID, request.Path, report.ScannedAt)
			}
			return report, err
		})
	handle(a, operation{id: "getScan", route: "GET /v1/datastores/{id}/scan", summary: "Read a folder's latest scan"},
		func(ctx context.Context, in *struct {
			ID   string `path:"id"`
			Path string `query:"path"`
		}) (service.ScanReport, error) {
			return s.LatestScan(ctx, in.ID, in.Path)
		})
	handle(a, operation{id: "saveScan", route: "POST /v1/datastores/{id}/scan/save", summary: "Save a folder's latest scan"},
		func(ctx context.Context, in *byIDWithBody[*ScanToSave]) (service.ScanReport, error) {
			request := cmp.Or(in.Body, &ScanToSave{})
			return s.SaveScan(ctx, in.ID, request.Path, request.ScannedAt)
		})
}
