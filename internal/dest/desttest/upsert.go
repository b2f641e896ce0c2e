package desttest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

var upsertTests = []test{
	{"KeysThatAreAlikeStayApart", keysThatAreAlikeStayApart, inMemory},
	{"TheNewestFileWinsAKey", theNewestFileWinsAKey, bothWays},
	{"ReadingAFileAgainKeepsItsLeftovers", readingAFileAgainKeepsItsLeftovers, inMemory},
	{"AKeyCannotLoseItsSpelling", aKeyCannotLoseItsSpelling, inMemory},
	{"UnchangedBytesKeepTheirRank", unchangedBytesKeepTheirRank, bothWays},
	{"AFileThatGoesBackInTimeLosesItsKeys", aFileThatGoesBackInTimeLosesItsKeys, inMemory},
	{"AnUpsertTakesTheSameBytesAgain", anUpsertTakesTheSameBytesAgain, inMemory},
	{"AnUpsertLeavesOneRowOfAKey", anUpsertLeavesOneRowOfAKey, inMemory},
	{"AChangeFeedGivesOneTableInAnyOrder", aChangeFeedGivesOneTableInAnyOrder, inMemory},
	{"AChangeFeedKeepsItsOptions", aChangeFeedKeepsItsOptions, inMemory},
	{"ALateFileDoesNotReviveADeletedKey", aLateFileDoesNotReviveADeletedKey, bothWays},
}

func upsertByID() load.Options { return load.Options{Mode: ledger.Upsert, Key: []string{"id"}} }

// hour returns a time that is so many hours after the rig's.
func (r *Rig) hour(n int) time.Time { return r.Clock.Add(time.Duration(n) * time.Hour) }

func theNewestFileWinsAKey(r *Rig) {
	r.Options = upsertByID()
	r.PutAt("a.csv", "id,c0,place\n1,first,x\n1,a,x\n2,a,x\n", r.hour(3))
	r.PutAt("b.csv", "id,c0,place\n1,b,x\n3,b,x\n4,b,x\n", r.hour(1))
	r.Load("a.csv", "b.csv")
	r.PutAt("b.csv", "id,c0,place\n4,b2,x\n", r.hour(5))
	r.WantWords(strings.Join(r.Load("b.csv").Notes, "\n"), `1 row of the earlier version of "b.csv" stays`, "--on-change replace")
	r.PutAt("late.csv", "id,c0,place\n2,late,x\n3,late,x\n4,late,x\n5,late,x\n", r.hour(2))
	r.Load("late.csv")
	r.Want("id,c0", "1|a", "2|a", "3|late", "4|b2", "5|late")

	// What follows an archived file is another, and ranks by its own time.
	r.Record("a.csv", ledger.Archived)
	r.PutAt("a.csv", "id,c0,place\n1,older,x\n6,older,x\n", r.hour(0))
	r.Load("a.csv")
	r.Want("id,c0", "1|a", "2|a", "3|late", "4|b2", "5|late", "6|older")
}

func readingAFileAgainKeepsItsLeftovers(r *Rig) {
	r.Options, r.OneByOne = upsertByID(), true
	r.Put("a.csv", "id\n1\n2\n")
	r.Load("a.csv")
	r.Put("a.csv", "id,code\n1,1.50\n")
	r.Put("b.csv", "id,code\n3,007\n") // so that a.csv is read once more, as text
	r.Load("a.csv", "b.csv")
	r.Want("id,code", "1|1.50", "2|NULL", "3|007")
}

func aKeyCannotLoseItsSpelling(r *Rig) {
	r.Options = upsertByID()
	r.Put("a.csv", "id\n1\n2.5\n")
	r.Load("a.csv")
	r.Options.Type = map[string]string{"id": "text"}
	r.Put("b.csv", "id\n1\nx\n")
	if _, err := r.Run(r.Context()); err == nil || !strings.Contains(err.Error(), "double keys") {
		r.Fatalf("got %v", err)
	}
	r.Want("id", "1.0", "2.5")
}

func unchangedBytesKeepTheirRank(r *Rig) {
	r.Options = upsertByID()
	r.Put("old.csv", "id,v\n1,old\n2,old\n")
	r.Put("new.csv", "id,v\n1,new\n")
	r.Load("new.csv", "old.csv")
	between := r.Clock
	for range 2 {
		r.Put("old.csv", "id,v\n1,old\n2,old\n")
		r.Load("old.csv")
	}
	r.PutAt("late.csv", "id,v\n2,late\n", between)
	r.Load("late.csv")
	r.Want("id,v", "1|new", "2|late")
}

func aFileThatGoesBackInTimeLosesItsKeys(r *Rig) {
	r.Options = upsertByID()
	r.PutAt("a.csv", "id,v\n1,a9\n2,a9\n3,a9\n", r.hour(9))
	r.PutAt("b.csv", "id,v\n1,b\n", r.hour(5))
	r.Load("a.csv", "b.csv")
	r.PutAt("a.csv", "id,v\n1,a2\n2,a2\n3,a2\n", r.hour(2))
	r.PutAt("c.csv", "id,v\n2,c\n", r.hour(4))
	r.Load("a.csv", "c.csv")
	r.Want("id,v", "1|b", "2|c", "3|a2")
}

func anUpsertTakesTheSameBytesAgain(r *Rig) {
	r.Options = upsertByID()
	r.Options.SkipDuplicates = true
	for day, value := range []string{"on", "off", "on"} {
		key := fmt.Sprint(day, ".csv")
		r.Put(key, "id,v\n1,"+value+"\n")
		r.Load(key)
		r.Want("id,v", "1|"+value)
	}
}

func anUpsertLeavesOneRowOfAKey(r *Rig) {
	r.Put("a.csv", "id,shop,v\n1,x,a\n1,y,a\n2,x,a\n")
	r.Load("a.csv")
	r.Options = upsertByID()
	r.Put("b.csv", "id,shop,v\n1,x,b\n")
	r.Load("b.csv")
	r.Want("id,v", "1|b", "2|a")

	r.Reset() // a narrower key does the same
	r.Options = load.Options{Mode: ledger.Upsert, Key: []string{"id", "shop"}}
	r.Put("a.csv", "id,shop,v\n1,x,a\n1,y,a\n")
	r.Load("a.csv")
	r.Options = upsertByID()
	r.Put("b.csv", "id,shop,v\n1,x,b\n")
	r.Load("b.csv")
	r.Want("id,v", "1|b")
}

func aChangeFeedGivesOneTableInAnyOrder(r *Rig) {
	random := rand.New(rand.NewPCG(5, 6))
	spellings := []func(n int) string{
		func(n int) string { return fmt.Sprint(n - 20) },
		func(n int) string { return fmt.Sprint(float64(n-20) / 4) },
		func(n int) string { return r.hour(n * 5).Format(time.DateTime) },
		func(n int) string { return fmt.Sprintf("%03d", n) },
	}
	for _, spell := range spellings {
		r.Reset()
		r.Options = upsertByID()
		r.Options.Sequence, r.Options.DeleteWhen = "Seq", "Op=D"
		bodies, latest := make([]string, 4), map[int]string{}
		for n := range 40 {
			id, op := random.IntN(12), []string{"I", "U", "D", "d "}[random.IntN(4)]
			bodies[random.IntN(len(bodies))] += fmt.Sprintf("%d,%s,%s,v%d\n", id, op, spell(n), n)
			if latest[id] = fmt.Sprintf("%d|v%d", id, n); op != "I" && op != "U" {
				delete(latest, id)
			}
		}
		for i, body := range bodies {
			lines := strings.SplitAfter(body, "\n")
			random.Shuffle(len(lines), func(a, b int) { lines[a], lines[b] = lines[b], lines[a] })
			r.Put(fmt.Sprint(i, ".csv"), "id,op,seq,v\n"+strings.Join(lines, ""))
			if i != 1 { // so that two come together
				r.Try()
			}
		}
		r.Want("id,v", slices.Collect(maps.Values(latest))...)
	}
}

func aChangeFeedKeepsItsOptions(r *Rig) {
	feed := upsertByID()
	feed.Sequence, feed.DeleteWhen = "seq", "gone=1"
	r.Options = feed
	r.Put("1.csv", "id,gone,seq\n1,0,1\n2,0,2\n")
	r.Load("1.csv")
	for body, word := range map[string]string{"id,seq\n1,3\n": "--delete-when", "id,gone\n1,1\n": "--sequence", "id,gone,seq\n1,1,\n": "line 2"} {
		r.Put("2.csv", body)
		r.Fails("2.csv", word)
	}
	r.Put("2.csv", "id,gone,seq\n1,1,3\n")
	r.Options.Sequence = ""
	r.Fails("2.csv", "--sequence seq")
	r.Options.Sequence, r.Options.DeleteWhen = "seq", ""
	r.Fails("2.csv", "--delete-when gone=1")
	r.Options = feed
	r.Load("2.csv")
	r.Want("id", "2")
}

func aLateFileDoesNotReviveADeletedKey(r *Rig) {
	r.Options = upsertByID()
	r.Options.DeleteWhen = "op=D"
	r.PutAt("2.csv", "id,op\n1,D\n2,I\n2,D\n3,D\n3,I\n", r.hour(2))
	r.Load("2.csv")
	r.PutAt("1.csv", "id,op\n1,I\n2,I\n4,I\n", r.hour(1))
	r.Load("1.csv")
	r.Want("id", "3", "4")
	r.PutAt("3.csv", "id,op\n1,I\n4,D\n", r.hour(3))
	r.Load("3.csv")
	r.Want("id", "1", "3")
}

func keysThatAreAlikeStayApart(r *Rig) {
	long := strings.Repeat("k", 300)
	keys := []string{"ab,c", "a,bc", long + "1,x", long + "2,x", "x," + long + "1", "x," + long + "2"}
	r.Options = load.Options{Mode: ledger.Upsert, Key: []string{"a", "b"}}
	r.PutAt("new.csv", "a,b,v\n"+keys[0]+",new\n"+keys[2]+",new\n"+keys[4]+",new\n", r.hour(2))
	r.Load("new.csv")
	r.Options.Key = []string{"b", "a"}
	r.PutAt("old.csv", "a,b,v\n"+strings.Join(keys, ",old\n")+",old\n", r.hour(1))
	r.Load("old.csv")
	r.Want("v", "new", "new", "new", "old", "old", "old")
}
