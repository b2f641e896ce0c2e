// Package demo makes the sample files and shares of `sluice serve --demo`.
package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// days is how far back the files go. The newest are yesterday's.
const days = 14

func day(ago int) time.Time { return time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -ago) }

func clientList(d time.Time) string { return d.Format("inbox/ExistingClientList_20060102_A.csv") }

// WriteFiles fills folder/lake with dated logs, Hive partitions, dated names and fixed-width files.
func WriteFiles(folder string) error {
	for ago := 1; ago <= days; ago++ {
		d := day(ago)
		for name, content := range filesOf(d, ago) {
			path := filepath.Join(folder, "lake", filepath.FromSlash(name))
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				return err
			}
			if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
				return err
			}
			if err := os.Chtimes(path, d, d.Add(6*time.Hour)); err != nil {
				return err
			}
		}
	}
	return nil
}

func filesOf(d time.Time, seed int) map[string]string {
	date, regions := d.Format(time.DateOnly), []string{"APAC", "EU", "US"}
	files := map[string]string{
		clientList(d): "client_id,region,joined\n" + lines(5, func(i int) string {
			return fmt.Sprintf("%d,%s,%s", seed*100+i, regions[i%3], date)
		}),
		d.Format("inbox/Orders_2006-01-02.csv"): "order_id,amount,placed\n" + lines(20+seed, func(i int) string {
			return fmt.Sprintf("%d,%d.%02d,%s", seed*1000+i, 5+i*37%90, i*13%100, date)
		}),
		d.Format("claims/claims_20060102.txt"): lines(8, func(i int) string {
			return fmt.Sprintf("CL%06d%010d%s%-4s", seed*100+i, 1250+i*7331, date, regions[i%3])
		}),
	}
	for _, kind := range []string{"access", "firewall"} {
		files["logs/"+kind+d.Format("/2006/01/02/")+"host-a.log"] = lines(40+seed*7, func(i int) string {
			return fmt.Sprintf("%sT05:%02d:00Z %s 192.0.2.%d allowed", date, i%60, kind, i)
		})
	}
	for r, region := range regions {
		partition := "events/region=" + region + d.Format("/year=2006/month=01/day=02/")
		files[partition+"_SUCCESS"], files[partition+"part-1.tmp"] = "", "unfinished\n"
		files[partition+"part-0.csv"] = "user_id,page,seconds\n" + lines(30+seed*5+r*11, func(i int) string {
			return fmt.Sprintf("%d,%s,%d", 7000+i*31%500, []string{"/", "/pricing", "/docs"}[i%3], 2+i*17%60)
		})
	}
	return files
}

func lines(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

// AddShares shares those files with a folder and with a database. The second has
// a transfer that names one dated file, for a wildcard to swallow, and runs it.
func AddShares(ctx context.Context, s *service.Service, folder string) error {
	d, err := s.CreateDatastore(ctx, catalog.Datastore{Name: "Sample lake", Datastore: engine.Datastore{URL: filepath.Join(folder, "lake")}})
	if err != nil {
		return err
	}
	share := func(name, destination string) (catalog.Share, error) {
		return s.CreateShare(ctx, catalog.Share{Name: name, Datastore: d.ID, Destination: engine.Destination{URL: filepath.Join(folder, destination)}})
	}
	if _, err := share("Lake to partner folder", "partner"); err != nil {
		return err
	}
	warehouse, err := share("Lake to warehouse", "warehouse.sqlite")
	if err != nil {
		return err
	}
	t, err := s.CreateTransfer(ctx, warehouse.ID, catalog.Transfer{Name: "Client list", TransferEntity: []engine.Entity{
		{EntityType: "files", Selection: engine.Selection{PathNames: []string{clientList(day(days))}}, Table: "clients"},
	}})
	if err == nil {
		_, err = s.StartRun(ctx, t.ID, catalog.Window{})
	}
	return err
}
