package model_test

import (
	"archive/zip"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/servers"
)

// A vendor keeps its own data, and makes each day's files from that. What a table
// should hold is worked out from the same data, and never from the files.
type vendor struct {
	*world
	*rand.Rand
	day int
	// post has the files that are on their way, by the day of their arrival.
	post map[int][]func()
	// want has the rows of each table, under any names that tell them apart.
	want map[string]map[string]string
	// writes counts the files, whose times follow the order in which they were made.
	writes int
}

// send makes a file now that arrives some days later, and calls arrived then.
func (v *vendor) send(name, body string, daysLate int, arrived func()) {
	v.writes++
	at := time.Date(2026, time.March, v.day, 6, v.writes%60, 0, 0, time.UTC).Add(time.Duration(v.writes/60) * time.Hour)
	v.post[v.day+daysLate] = append(v.post[v.day+daysLate], func() {
		v.must(os.WriteFile(filepath.Join("in", name), []byte(body), 0o666))
		v.must(os.Chtimes(filepath.Join("in", name), at, at))
		arrived()
	})
}

// delay puts some files out of order.
func (v *vendor) delay() int { return map[int]int{4: 2, 11: 1, 12: 3, 22: 5}[v.day] }

func (v *vendor) stamp() string { return fmt.Sprintf("202603%02d", v.day) }

// renamedOn is the day on which the snapshots' column Email becomes Contact Email.
const renamedOn = 17

// snapshots sends all the members each day, in two parts.
func (v *vendor) snapshots() (send func()) {
	plans, newest := map[int]string{}, 0
	return func() {
		for range 4 {
			plans[1+v.IntN(30)] = pick(v.Rand, []string{"gold", "silver", "bronze"})
		}
		delete(plans, 1+v.IntN(30))
		header := "Member ID,SSN,Email,Plan Name\n"
		if v.day >= renamedOn {
			header = strings.Replace(header, "Email", "Contact Email", 1)
		}
		parts, rows, day := []string{header, header}, map[string]string{}, v.day
		for i, id := range slices.Sorted(maps.Keys(plans)) {
			email := fmt.Sprint("member", id, "@example.com")
			parts[i%2] += fmt.Sprintf("%d,900-00-%04d,%s,%s\n", id, id, email, plans[id])
			mac := hmac.New(sha256.New, []byte(hashKey))
			mac.Write([]byte(email))
			rows[fmt.Sprint(id)] = fmt.Sprintf("email=%x member_id=%d plan_name=%s", mac.Sum(nil), id, plans[id])
		}
		for i, body := range parts {
			v.send(fmt.Sprintf("members_%s_%d.csv", v.stamp(), i), body, v.delay(), func() {
				if day >= newest {
					newest, v.want["members"] = day, rows
				}
			})
		}
	}
}

// changes sends what happened to the orders each day. Day 9 is sent again on day 14.
func (v *vendor) changes() (send func()) {
	sequence, latest, ninth := 0, map[string]int{}, ""
	v.want["orders"] = map[string]string{}
	return func() {
		body := "id,Op,Seq,total\n"
		var apply []func()
		for range 8 {
			sequence++
			id, op, seq, total := fmt.Sprint(1+v.IntN(15)), pick(v.Rand, []string{"U", "U", "D"}), sequence, fmt.Sprint(v.IntN(500), ".75")
			body += fmt.Sprintf("%s,%s,%d,%s\n", id, op, seq, total)
			apply = append(apply, func() {
				if seq > latest[id] {
					latest[id], v.want["orders"][id] = seq, fmt.Sprintf("Op=U Seq=%d id=%s total=%s", seq, id, total)
					if op == "D" {
						delete(v.want["orders"], id)
					}
				}
			})
		}
		v.send("delta_"+v.stamp()+".csv", body, v.delay(), func() {
			for _, change := range apply {
				change()
			}
		})
		switch v.day {
		case 9:
			ninth = body
		case 14:
			v.send("delta_20260309_resent.csv", ninth, 0, func() {})
		}
	}
}

const passphrase = "the passphrase of the feeds"

// bundles sends each day's claims and visits in one encrypted zip. Day 7 is corrected
// on day 10, and day 22 on day 24, before its first version has arrived.
func (v *vendor) bundles(gpg *servers.GPG) (send func()) {
	versions := map[int]int{}
	v.want["claims"], v.want["visits"] = map[string]string{}, map[string]string{}
	bundle := func(day, version, daysLate int) {
		var archive bytes.Buffer
		members, rows := zip.NewWriter(&archive), map[string][]string{}
		for _, table := range []string{"claims", "visits"} {
			member, err := members.Create("export/" + table + ".csv")
			v.must(err)
			fmt.Fprintf(member, "%s_id,cost\n", table)
			for i := range 1 + v.IntN(3) {
				cost := v.IntN(900)
				fmt.Fprintf(member, "%d,%d\n", day*10+i, cost)
				rows[table] = append(rows[table], spell(map[string]string{
					"_date": fmt.Sprintf("2026-03-%02d", day), table + "_id": fmt.Sprint(day*10 + i), "cost": fmt.Sprint(cost),
					"_member": "export/" + table + ".csv",
				}))
			}
		}
		v.must(members.Close())
		body := gpg.Run(archive.String(), "--symmetric", "--passphrase", passphrase)
		v.send(fmt.Sprintf("bundle_202603%02d_v%d.zip.gpg", day, version), body, daysLate, func() {
			if version > versions[day] {
				versions[day] = version
				for table, lines := range rows {
					v.want[table][fmt.Sprint(day)] = strings.Join(lines, "\n")
				}
			}
		})
	}
	return func() {
		bundle(v.day, 1, v.delay())
		if corrected := map[int]int{10: 7, 24: 22}[v.day]; corrected > 0 {
			bundle(corrected, 2, 0)
		}
	}
}

const feeds = `
datastore: {url: in, credentials: {pgpPassphrase: %q}}
destination: {url: %q}
transferEntity:
  - {globs: ["members_{YYYY}{MM}{DD}*.csv"], table: members, latest: true, mode: replace, names: snake, drop: [SSN], hash: [Email]%s}
  - {globs: ["delta_*.csv"], table: orders, mode: upsert, key: [id], deleteWhen: Op=D, sequence: Seq}
  - {globs: ["bundle_{YYYY}{MM}{DD}*"], member: "**/claims.csv", table: claims, pathColumns: true, replaceBy: [_date]}
  - {globs: ["bundle_{YYYY}{MM}{DD}*"], member: "**/visits.csv", table: visits, pathColumns: true, replaceBy: [_date]}
`

func TestThirtyDaysOfThreeFeeds(t *testing.T) {
	eachDestination(t, func(t *testing.T, to *destination) {
		if !to.isDatabase() {
			t.Skip("it has no modes")
		}
		v := &vendor{world: &world{T: t, to: to}, Rand: rand.New(rand.NewPCG(30, 0)), post: map[int][]func(){}, want: map[string]map[string]string{}}
		v.clear()
		senders, rename := []func(){v.snapshots(), v.changes(), v.bundles(servers.NewGPG(t))}, ""
		run := func(want int) {
			v.must(os.WriteFile("feeds.yaml", fmt.Appendf(nil, feeds, passphrase, to.url, rename), 0o600))
			if status := v.sluice(t.Context(), []string{"run", "feeds.yaml"}); status != want {
				t.Fatalf("day %d: status %d, want %d\n%s", v.day, status, want, &v.log)
			}
		}
		for v.day = 1; v.day <= 30; v.day++ {
			yesterday := v.want["members"]
			for _, send := range senders {
				send()
			}
			for _, arrive := range v.post[v.day] {
				arrive()
			}
			if v.day == renamedOn { // the addresses must not load unhashed under their new name
				today := v.want["members"]
				run(statusFailed)
				v.want["members"] = yesterday
				v.check()
				v.want["members"], rename = today, ", rename: {Contact Email: Email}"
			}
			run(0)
			v.check()
		}
		if said := v.log.String(); strings.Contains(said, "900-00-") || strings.Contains(said, "@example.com") {
			t.Errorf("a dropped or hashed value was printed:\n%s", said)
		}
	})
}

func (v *vendor) check() {
	v.Helper()
	tables, err := v.to.readTables(v.world, slices.Collect(maps.Keys(v.want)))
	v.must(err)
	for table, want := range v.want {
		var got []string
		for _, values := range tables[table] {
			got = append(got, spellRead(values))
		}
		slices.Sort(got)
		lines := strings.Split(strings.Join(slices.Collect(maps.Values(want)), "\n"), "\n")
		slices.Sort(lines)
		if differences := difference(got, lines); len(differences) > 0 {
			v.Fatalf("day %d, %s:\n%s\n%s", v.day, table, strings.Join(differences, "\n"), &v.log)
		}
	}
}
