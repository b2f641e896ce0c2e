package model_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator writes one random history.
type generator struct {
	*rand.Rand
	job   job
	names []string
	// plain says that all files have the same columns and types.
	plain bool
	steps []string
	hour  int
	tags  int
	hours map[int]bool
}

// generate returns the history that a seed stands for at a destination.
func generate(seed int, to *destination) []string {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 11)), job: job{settings: settings{}, to: to}, hour: 10, hours: map[int]bool{}}
	options := drawn()
	g.Shuffle(len(options), func(a, b int) { options[a], options[b] = options[b], options[a] })
	// The mode comes first, since many options depend on it.
	for _, name := range slices.Insert(slices.DeleteFunc(options, func(name string) bool { return name == "mode" }), 0, "mode") {
		if next := g.job.set(g.Rand, name); g.chance(rules[name].percent) && next.isValid() {
			g.job = next
		}
	}
	if next := g.job.set(g.Rand, "partitionBy"); g.job.has("pathColumns") && next.isValid() {
		g.job = next
	}
	g.plain = g.job.has("noHeader") || g.chance(40)
	for _, i := range g.Perm(len(names))[:2+g.IntN(3)] { // few names meet more often
		g.names = append(g.names, names[i])
	}
	for _, name := range g.names[1:] {
		g.add("write", name, g.time(), g.rows())
	}
	if g.hasMarkers() {
		g.add("write", markers[0], g.time())
	}
	for range 3 + g.IntN(3) {
		g.run()
		for range 1 + g.IntN(3) {
			g.change()
		}
	}
	g.add("run", g.job.String())
	return g.steps
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) hasMarkers() bool { return g.job.has("marker") || g.job.get("globs") == "**" }

func (g *generator) add(words ...string) {
	g.steps = append(g.steps, strings.TrimSpace(strings.Join(words, " ")))
}

// time returns an hour that no other step has: mostly the latest, at times an early one or just now.
func (g *generator) time() string {
	g.hour += 1 + g.IntN(5)
	hour := g.hour
	if early := 1 + g.IntN(g.hour); g.chance(15) && !g.hours[early] {
		hour = early
	} else if g.chance(8) {
		hour += youngHour
	}
	g.hours[hour] = true
	return fmt.Sprint("@", hour)
}

func (g *generator) rows() string {
	note := ""
	if !g.plain && g.chance(35) {
		if note = fmt.Sprint(",n", g.tags); g.chance(40) && !g.job.hasAny("maxBadRows", "decimalMark") {
			note = "," + numberNote
		}
	}
	var rows []string
	for range 1 + g.IntN(3) {
		rows = append(rows, g.row()+note)
	}
	if g.chance(8) {
		rows = append(rows, "bad")
	}
	return strings.Join(rows, " ")
}

func (g *generator) row() string {
	g.tags++
	tag, amount := fmt.Sprint("r", g.tags), fmt.Sprint(1+g.IntN(9))
	if (g.job.has("deleteWhen") || g.job.has("where")) && g.chance(30) {
		tag = "D"
	} else if !g.plain && g.chance(8) {
		tag = ""
	}
	if !g.plain && g.chance(15) {
		amount += ".25"
	}
	return fmt.Sprint(1+g.IntN(4), ",", tag, ",", amount)
}

// run adds a run, at times under other options, or one that is stopped or only previewed.
func (g *generator) run() {
	j := g.job
	for try := 0; try < 20 && g.chance(35); try++ {
		name := pick(g.Rand, drawn())
		next := j.set(g.Rand, name)
		if j.has(name) && g.chance(60) {
			if delete(next.settings, name); name == "mode" {
				next.followMode()
			}
		}
		if !g.mayChange(next.settings) {
			continue
		}
		if next.isValid() {
			j = next
		} else if g.chance(15) {
			g.add("run", next.String())
		}
	}
	if next := j.set(g.Rand, "mode"); g.chance(10) && next.isValid() && g.mayChange(next.settings) {
		j = next
	}
	if !j.has("markDelivered") && g.chance(50) {
		g.job = j
	}
	g.job.settings = maps.Clone(g.job.settings)
	delete(g.job.settings, "markDelivered")
	switch step := fmt.Sprint(1 + g.IntN(1+g.IntN(24))); {
	case g.chance(*killPercent):
		g.add("kill", step, j.String())
	case g.chance(*killPercent / 2):
		g.add("twice", j.String())
	case g.chance(12):
		g.add("interrupt", step, j.String())
	case g.chance(4):
		g.add("preview", j.String())
	default:
		g.add("run", j.String())
	}
}

// mayChange reports whether other options read files as the history's own do.
func (g *generator) mayChange(next settings) bool {
	for name, r := range rules {
		if r.constant && next[name] != g.job.get(name) {
			return false
		}
	}
	// Path columns and templates take their values from the glob.
	sameGlobs := !next.hasAny("pathColumns", "table", "as") || next["globs"] == g.job.get("globs")
	return sameGlobs && job{settings: next, to: g.job.to}.isModelled()
}

func (g *generator) change() {
	name, other := pick(g.Rand, g.names), pick(g.Rand, g.names)
	switch n := g.IntN(100); {
	case g.chance(2):
		g.add("link")
	case g.chance(3):
		g.add("relocate", g.job.String())
	case g.job.to.name == "parquet" && g.chance(10):
		g.add(pick(g.Rand, []string{"back-up", "back-up", "roll-back"}))
	case n < 25:
		g.add("write", name, g.time(), g.rows())
	case n < 33:
		g.add("touch", name, g.time())
	case n < 44:
		g.add("grow", name, g.time(), g.row())
	case n < 56:
		g.add("copy", name, other, g.time())
	case n < 61:
		g.add("rename", name, other)
	case n < 71:
		g.add("restore", name)
	case n < 79:
		g.add("remove", name)
	case n < 85:
		g.add("forget", name)
	case n < 89:
		g.add("skip", name)
	case n < 92:
		g.add("lose-state")
	case database(g.job) && g.chance(50):
		g.add("unload", name)
	case g.hasMarkers() && g.chance(70):
		g.add("write", pick(g.Rand, markers), g.time())
	case g.hasMarkers():
		g.add("remove", pick(g.Rand, markers))
	case copies(g.job):
		g.add("take", name)
	default:
		g.add("write", name, g.time(), g.rows())
	}
}
