package column

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// batchOf returns a batch with one column, c, of plain values.
func batchOf(values ...string) *Batch {
	b := new(Batch)
	c := b.AddColumn("c")
	for i, value := range values {
		cell := Cell{}
		if value != "" {
			cell = b.Append([]byte(value), Plain)
		}
		c.Cells, b.Lines = append(c.Cells, cell), append(b.Lines, int64(i+2))
	}
	return b
}

func profileOf(values ...string) (p Profile) {
	p.Add(&batchOf(values...).Columns[0])
	return p
}

// converted returns the values as the target holds them, or the first misfit.
func converted(b *Batch, to Target) string {
	var v Vector
	if misfits := b.Columns[0].Convert(to, &v); len(misfits) > 0 {
		return b.Misfit(0, misfits[0], to).Error()
	}
	var out []string
	for i := range v.Len() {
		if out = append(out, "∅"); !v.Nulls[i] {
			out[i] = string(v.AppendText(nil, i))
		}
	}
	return strings.Join(out, "|")
}

func typeOf(t *testing.T, name string) Type {
	t.Helper()
	parsed, err := ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestInference(t *testing.T) {
	for _, e := range []struct{ values, want, becomes string }{
		{"1|-2||0", "integer", "1|-2|∅|0"},
		{"9223372036854775807|-9223372036854775808", "integer", ""},
		{"9223372036854775808", "decimal(38,0)", ""},
		{"1|2.50|.5|-0.05", "decimal(18,2)", "1.00|2.50|0.50|-0.05"},
		{"0.30000000000000004|123.45", "decimal(38,17)", "0.30000000000000004|123.45000000000000000"},
		{"1.25E+01|1.5e-3", "decimal(18,4)", "12.5000|0.0015"},
		{"1.5e300|0.1", "float", "1.5e+300|0.1"},
		{"1,234.5|1,000", "decimal(18,1)", "1234.5|1000.0"},
		{"1.234|12,5|1\u00a0000,5|−3", "decimal(18,1)", "1234.0|12.5|1000.5|-3.0"},
		{"1.234|5.678", "decimal(18,3)", ""},
		{"TRUE|false", "boolean", "true|false"},
		{"2024-02-29|2024/3/1|1 mar 2024|0001-01-01", "date", "2024-02-29|2024-03-01|2024-03-01|0001-01-01"},
		{"04.09.2025|25.09.2025", "date", "2025-09-04|2025-09-25"},
		{"01/01/2025", "date", "2025-01-01"},
		{"2026-01-01|1/31/2026 12:05 AM|2026-01-01T10:00:00.1234560", "timestamp", "2026-01-01 00:00:00|2026-01-31 00:05:00|2026-01-01 10:00:00.123456"},
		{"2026-01-01T00:00:00Z|2026-01-01 00:00-0130", "timestamptz", "2026-01-01 00:00:00+00:00|2026-01-01 01:30:00+00:00"},
	} {
		values := strings.Split(e.values, "|")
		target, err := Target{}.Adapt("c", profileOf(values...))
		if e.becomes == "" {
			e.becomes = e.values
		}
		if got := converted(batchOf(values...), target); err != nil || target.Type.String() != e.want || got != e.becomes {
			t.Errorf("%s: got %s %s and %v, want %s %s", e.values, target.Type, got, err, e.want, e.becomes)
		}
	}
}

func TestWhatKeepsAColumnText(t *testing.T) {
	for values, named := range map[string]string{
		"501|00501":                        `"00501" would lose`,
		"+4930123|1":                       `"+4930123"`,
		"2310009E13":                       `"2310009E13"`,
		"192.168.100.200":                  `"192.168.100.200"`,
		"555 123 456":                      `"555 123 456"`,
		"(12.50)|3":                        `"(12.50)"`,
		"1.5|n/a":                          `--null n/a`,
		"1.5|NaN":                          `"NaN"`,
		"1.5|2,5":                          `"2,5" a decimal comma`,
		"1|true":                           `"true"`,
		"1e-300|9007199254740993":          `"9007199254740993"`,
		strings.Repeat("9", 39):            `no type of number`,
		"2025-02-28|2025-02-29":            `"2025-02-29"`,
		"13/01/2025|01/13/2025":            `"13/01/2025" has the day first`,
		"04/09/25":                         `--date-format`,
		"2026-01-01|2026-01-01 00:00Z":     `time zone`,
		"2026-01-01 00:00:00.0000001":      `microsecond`,
		"2026-01-01 24:00|2026-01-01 1:00": `"2026-01-01 24:00"`,
		"$12.50|$3":                        `has a unit`,
		"yes|no":                           "",
		"1.2.3|2024.1.2":                   "",
	} {
		p := profileOf(strings.Split(values, "|")...)
		target, err := Target{}.Adapt("c", p)
		if why := p.WhyText("c").Text; err != nil || target.Type.Kind != Text || !strings.Contains(why, named) || (why == "") != (named == "") {
			t.Errorf("%s: got %s and %v, since %q", values, target.Type, err, why)
		}
	}
}

func TestAmbiguityNamesItsFlagUntilSettled(t *testing.T) {
	for _, e := range []struct{ first, flag, later, want string }{
		{"04/09/2025", "--date-format", "09/25/2025", "2025-04-09"},
		{"1,234", "--decimal-mark", "0,5", "1.234"},
	} {
		p := profileOf(e.first)
		if _, err := (Target{}).Adapt("c", p); err == nil || !strings.Contains(err.Error(), e.flag) {
			t.Errorf("%s: got %v", e.first, err)
		}
		p.Merge(profileOf(e.later))
		target, _ := Target{}.Adapt("c", p)
		// A later run remembers.
		target.Origin = Final
		target, err := target.Adapt("c", profileOf(e.first))
		if got := converted(batchOf(e.first), target); err != nil || got != e.want {
			t.Errorf("%s: got %s and %v, want %s", e.first, got, err, e.want)
		}
	}
}

func TestConversionByOrigin(t *testing.T) {
	for _, e := range []struct {
		origin          Origin
		to, value, want string
	}{
		{Final, "integer", "0071", `line 2, column "c": "0071" would lose its spelling`},
		{Given, "integer", "0071", "--type c=integer"},
		{Chosen, "integer", "0071", "71"},
		{Chosen, "decimal(9,2)", "$1,234.50", "1234.50"},
		{Chosen, "decimal(9,2)", "-$ 5", "-5.00"},
		{Chosen, "decimal(9,2)", "($5.10)", "-5.10"},
		{Chosen, "integer", "5 $", "5"},
		{Chosen, "integer", "5$5", "not a valid integer"},
		{Chosen, "integer", "CA$5", "values are in $"},
		{Chosen, "float", "12.5%", "values are in $"},
		{Final, "integer", "$5", "--type c=integer"},
		{Chosen, "integer", "2.6", "cannot be kept exactly"},
		{Final, "integer", "12.00", "12"},
		{Open, "integer", "12.00", "cannot be kept exactly"},
		{Given, "smallint", "-32768", "-32768"},
		{Given, "smallint", "32768", "too large for int16"},
		{Given, "uint8", "-1", "too large"},
		{Given, "decimal(4,2)", "99.990", "99.99"},
		{Given, "decimal(4,2)", "100", "too large"},
		{Given, "decimal(4,2)", "0.001", "cannot be kept exactly"},
		{Chosen, "decimal(9,2)", "(1,234.50)", "-1234.50"},
		{Final, "decimal(9,2)", "12,5", "--decimal-mark"},
		{Given, "float", "-inf", "-Inf"},
		{Given, "real", "1e+39", "too large"},
		{Final, "float", "9007199254740993", "cannot be kept exactly"},
		{Final, "boolean", "yes", "not a valid boolean"},
		{Given, "boolean", "Y", "true"},
		{Given, "varchar(2)", "üü", "üü"},
		{Given, "varchar(2)", "abc", "too large"},
		{Given, "json", `{"a": 1}`, `{"a": 1}`},
		{Given, "json", `{a}`, "not a valid json"},
		{Final, "date", "09/25/2025", "no date in the column's order, dmy"},
		{Final, "date", "2026-01-01 00:00:00", "2026-01-01"},
		{Given, "date", "2026-01-01 00:00:01", "cannot be kept exactly"},
		{Chosen, "date", "20260131", "2026-01-31"},
		{Final, "timestamptz", "2026-01-01 10:00", "--type c=timestamptz"},
		{Given, "timestamp", "2026-01-01 10:00+01", "2026-01-01 09:00:00"},
	} {
		to := Target{Type: typeOf(t, e.to), Origin: e.origin, Notation: Notation{Dates: DayFirst, Mark: Point, Unit: "$"}}
		if got := converted(batchOf(e.value), to); got != e.want && (!strings.HasPrefix(got, "line 2") || len(e.want) < 8 || !strings.Contains(got, e.want)) {
			t.Errorf("%s as %s, origin %d: got %s, want %s", e.value, e.to, e.origin, got, e.want)
		}
	}
	strict := Target{Type: Type{Kind: Text}, Required: true, NoNUL: true}
	if got := batchOf("a", "", "b\x00").Columns[0].Convert(strict, new(Vector)); !slices.Equal(got, []int{1, 2}) {
		t.Errorf("got the misfits %v", got)
	}
}

func TestWidening(t *testing.T) {
	for _, e := range []struct{ from, values, want string }{
		{"integer", "2.5|n/a", "decimal(38,1)"},
		{"integer", "9223372036854775808", "decimal(38,0)"},
		{"integer", "1.5e300", "integer"},
		{"integer", "x", "integer"},
		{"decimal(18,2)", "1.5", "decimal(18,2)"},
		{"decimal(18,2)", "0.125", "decimal(38,3)"},
		{"decimal(38,2)", "0.125", "decimal(38,3)"},
		{"date", "2026-01-01 10:00", "date"},
	} {
		got, err := Target{Type: typeOf(t, e.from), Origin: Final}.Adapt("c", profileOf(strings.Split(e.values, "|")...))
		if err != nil || got.Type.String() != e.want {
			t.Errorf("%s with %s: got %s and %v, want %s", e.from, e.values, got.Type, err, e.want)
		}
	}
}

func TestDateFormats(t *testing.T) {
	for format, value := range map[string]string{
		"DD.MM.YY": "04.09.25 13:05", "%m/%d/%Y": "9/4/2025 1:05 pm", "02-Jan-2006 15:04": "04-SEP-2025 13:05",
		"yyyyMMddHHmm": "202509041305", "DDMMYYYY": "04092025 13:05", "mdy": "09-04-2025 13:05", "YYYY-DD-MM": "2025-04-09 13:05:00",
	} {
		b := batchOf(value)
		var err error
		if b.Columns[0].Told.Dates, err = ParseDateFormat(format); err != nil {
			t.Fatal(err)
		}
		var p Profile
		p.Add(&b.Columns[0])
		target, _ := Target{}.Adapt("c", p)
		if got := converted(batchOf(value), target); got != "2025-09-04 13:05:00" {
			t.Errorf("%s as %s: got %s", value, format, got)
		}
	}
}

func TestNamesAndTypes(t *testing.T) {
	if Key(" Order Id") != Key("order_id") || Key("orderID") != Key("ORDER-ID") || Key("men\u00fc") != Key("menu\u0308") || Key("_file") == Key("file") || Key("c#") == Key("c") {
		t.Error("keys match the wrong names")
	}
	for _, name := range []string{"Numeric(10, 2)", "varchar(5)", "tinyint", "smallint", "real", "timestamp with time zone", "uint32"} {
		if parsed := typeOf(t, name); typeOf(t, parsed.String()) != parsed {
			t.Errorf("%s does not come back from %s", name, parsed)
		}
	}
	for _, name := range []string{"", "money", "decimal(39,0)", "decimal(2,3)", "decimal(5", "date(3)"} {
		if parsed, err := ParseType(name); err == nil {
			t.Errorf("%q parsed as %s", name, parsed)
		}
	}
}

func TestDrop(t *testing.T) {
	for _, kind := range []Kind{Text, Integer} {
		var v Vector
		batchOf("1", "22", "", "333", "4").Columns[0].Convert(Target{Type: Type{Kind: kind}}, &v)
		v.Drop([]int{0, 3})
		if got := fmt.Sprintf("%s %s %v", v.AppendText(nil, 0), v.AppendText(nil, 2), v.Nulls); got != "22 4 [false true false]" {
			t.Errorf("%s: got %s", kind, got)
		}
	}
}

// checkLaws holds any values to the promises that sinks build on.
func checkLaws(t *testing.T, first, second []string) {
	t.Helper()
	all := slices.Concat(first, second)
	merged := profileOf(second...)
	merged.Merge(profileOf(first...))
	if merged != profileOf(all...) {
		t.Fatalf("%q: the profile depends on the order", all)
	}
	whole, ambiguous := Target{}.Adapt("c", merged)
	var v Vector
	c := &batchOf(all...).Columns[0]
	if misfits := c.Convert(whole, &v); ambiguous == nil && len(misfits) > 0 {
		t.Fatalf("%q: %+v does not hold %q", all, whole, all[misfits[0]])
	}
	early, err := Target{}.Adapt("c", profileOf(first...))
	if err == nil && len(c.Convert(early, &v)) == 0 && (early.Type != whole.Type || early.Type.Kind != Text && early != whole) {
		t.Fatalf("%q then %q: %+v took them all, but they need %+v", first, second, early, whole)
	}
	// The fast path agrees with the plain one.
	for _, to := range []Target{early, whole, {Type: Type{Kind: Decimal, Precision: 5, Scale: 2}, Notation: Notation{Mark: Comma}}, {Type: Type{Kind: Integer, Bits: 8}}} {
		var plain Vector
		plain.Reset(to.Type, len(all))
		misfits, slow := c.Convert(to, &v), newConverter(c, to, &plain)
		for row := range all {
			fault := slow.convert(row)
			if len(plain.Offsets) > 0 {
				plain.Offsets[row+1] = uint32(len(plain.Bytes))
			}
			if (fault != fits) != slices.Contains(misfits, row) || fault == fits && string(plain.AppendText(nil, row)) != string(v.AppendText(nil, row)) {
				t.Fatalf("%q as %+v: the two paths disagree", all[row], to)
			}
		}
	}
}

func TestLaws(t *testing.T) {
	families := [][]string{
		{"", "0", "-0", "7", "-128", "1234", "007", "1.5", "12.00", "1,5", "1.234", "1,234", "1,234.5", "1.234,5", "1.234.567", "0.125", "1.5e3", "1.5e-30", "1.5e300", "0.0e400",
			"999999999999999999", "9223372036854775807", "9223372036854775808", "0.000000000000000000001", strings.Repeat("9", 38), "x", "$5", "1,5 €"},
		{"", "2024-02-29", "2023-02-29", "04/09/2025", "25/09/2025", "09/25/2025", "01/01/2025", "2026-01-01 00:00:00", "2026-01-01T23:59:60", "2026-01-01 10:00Z", "2026-01-01T10:00:00Z", "true"},
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		family := families[random.IntN(len(families))]
		pick := func() (values []string) {
			for range 1 + random.IntN(2) {
				values = append(values, family[random.IntN(len(family))])
			}
			return values
		}
		checkLaws(t, pick(), pick())
	}
}

func TestProfilesAndTargetsSurviveJSON(t *testing.T) {
	type stored struct {
		Profile Profile
		Target  Target
	}
	want := stored{Profile: profileOf("1,5", "1.000,25")}
	want.Target, _ = Target{}.Adapt("c", want.Profile)
	text, _ := json.Marshal(want)
	var got stored
	if err := json.Unmarshal(text, &got); err != nil || got != want {
		t.Errorf("got %+v and %v from %s", got, err, text)
	}
}

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	for day := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 10000; day = day.AddDate(0, 0, 37) {
		if days, _, ok := parseISO([]byte(day.Format(time.DateOnly))); !ok || days*secondsPerDay != day.Unix() {
			t.Fatalf("%s: got day %d, %v", day, days, ok)
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, seed := range [][2]string{{"1.5", "-12e+3"}, {"1,234", "1.234,5"}, {"04/09/2025", "Jan 2, 2026 1:05 pm"}, {"2026-01-01T00:00:00.5+01:00", "true"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		checkLaws(t, []string{a}, []string{b})
		// An exact type gives back the number that was written.
		target, err := Target{}.Adapt("c", profileOf(a))
		if err != nil || !target.Type.Kind.IsExact() {
			return
		}
		if want, ok := new(big.Rat).SetString(a); ok {
			if got, _ := new(big.Rat).SetString(converted(batchOf(a), target)); target.Notation.Mark != Comma && got.Cmp(want) != 0 {
				t.Fatalf("%q became %s", a, got)
			}
		}
	})
}
