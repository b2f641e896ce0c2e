package format

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"example.com/sluice/internal/column"
)

// orders prints rows of a typical export by a format with eight verbs.
func orders(rows int, format string) string {
	random := rand.New(rand.NewPCG(1, 2))
	var out strings.Builder
	for range rows {
		fmt.Fprintf(&out, format, random.IntN(1e9), time.Unix(1767225600+random.Int64N(3e7), 0).UTC().Format(time.DateTime),
			random.IntN(1<<24), random.IntN(1e5), []string{"Wellington", "Zürich", "Austin, TX"}[random.IntN(3)],
			1+random.IntN(50), float64(random.IntN(5e5))/100, random.IntN(2) == 0)
	}
	return out.String()
}

// BenchmarkSmallFile opens, reads and converts a file of 1,000 rows.
func BenchmarkSmallFile(b *testing.B) {
	csv := "id,placed,customer,zip,city,quantity,amount,paid\n" + orders(1000, "%d,%s,cust-%06x,%05d,%q,%d,%.2f,%t\n")
	lines := orders(1000, `{"id":%d,"placed":%q,"customer":"cust-%06x","zip":"%05d","city":%q,"quantity":%d,"amount":%.2f,"paid":%t}`+"\n")
	text, integer := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	parquet := parquetOf(b, []arrow.Field{
		{Name: "id", Type: integer}, {Name: "placed", Type: &arrow.TimestampType{Unit: arrow.Microsecond}},
		{Name: "customer", Type: text}, {Name: "zip", Type: text}, {Name: "city", Type: text}, {Name: "quantity", Type: integer},
		{Name: "amount", Type: &arrow.Decimal128Type{Precision: 18, Scale: 2}}, {Name: "paid", Type: arrow.FixedWidthTypes.Boolean},
	}, "["+strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",")+"]")
	for _, file := range [][2]string{{"a.csv", csv}, {"a.csv.gz", gzipOf(csv)}, {"a.jsonl", lines}, {"a.parquet", parquet}} {
		b.Run(file[0], func(b *testing.B) {
			var targets [8]column.Target
			var vectors [8]column.Vector
			b.ReportAllocs()
			b.SetBytes(int64(len(file[1])))
			for b.Loop() {
				r, _ := NewReader(strings.NewReader(file[1]), file[0], nil)
				batch, err := r.Next()
				if err != nil {
					b.Fatal(err)
				}
				for i := range batch.Columns {
					if c := &batch.Columns[i]; len(c.Convert(targets[i], &vectors[i])) > 0 {
						var profile column.Profile
						profile.Add(c)
						targets[i], _ = targets[i].Adapt(c.Name, profile)
					}
				}
				batch.Release()
				r.Close()
			}
		})
	}
}
