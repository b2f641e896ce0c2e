//go:build unix

package main

import (
	"fmt"
	"math"
	"slices"
)

// A headline is a line of the short table and of the chart.
type headline struct {
	job, peer string
	ratio     float64
	ratioText string
}

// headlineJobs are the workloads that stand for their kind, wins and losses alike.
var headlineJobs = []struct{ workload, job string }{
	{"list-quarter-of-hourly-logs", "List a quarter of hourly logs, by date tokens"},
	{"list-date-follows-family", "List a month of dated names in one huge folder"},
	{"one-folder", "List one folder of 40 files"},
	{"copy-small", "Copy 20,000 small files to disk"},
	{"copy-down", "Copy one 2 GB file to disk"},
	{"load-csv", "Load 2,000 CSV files into DuckDB"},
	{"load-cloudtrail", "Load 2,000 CloudTrail files into DuckDB"},
	{"iceberg-load", "Load 2,000 CSV files into Iceberg"},
}

// headlines leaves out what was not raced.
func headlines(outcomes []*outcome) (all []headline) {
	if count, ratio := meanRatio(outcomes, named, drawn); count > 0 {
		all = append(all, headline{fmt.Sprintf("List a bucket: the mean of %d layouts", count), "The best for each", ratio, fmt.Sprintf("%.1fx", ratio)})
	}
	for _, h := range headlineJobs {
		for _, o := range outcomes {
			if ratio, raced := o.ratio(); raced && o.name == h.workload {
				best, _ := o.best()
				all = append(all, headline{h.job, best.entrant, ratio, o.ratioText()})
			}
		}
	}
	return all
}

// meanRatio is the geometric mean over the listings whose layouts have these origins.
func meanRatio(outcomes []*outcome, origins ...origin) (count int, ratio float64) {
	var logs float64
	for _, o := range outcomes {
		if ratio, raced := o.ratio(); raced && slices.Contains(origins, o.layout) {
			count, logs = count+1, logs+math.Log(ratio)
		}
	}
	return count, math.Exp(logs / float64(count))
}
