package reshape

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
)

const testKey = "a key for tests"

func hashOf(value string) string {
	mac := hmac.New(sha256.New, []byte(testKey))
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil))
}

func mustPlan(t *testing.T, o Options) *Plan {
	t.Helper()
	p, err := o.Plan(testKey)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// show spells a batch as "name,name; value,value", with - for null.
func show(b *column.Batch) string {
	lines := make([][]string, 1+b.Rows())
	for i := range b.Columns {
		c := &b.Columns[i]
		lines[0] = append(lines[0], c.Name)
		for row := range b.Rows() {
			text, ok := c.Value(row)
			if !ok {
				text = "-"
			}
			lines[1+row] = append(lines[1+row], text)
		}
	}
	var all []string
	for _, line := range lines {
		all = append(all, strings.Join(line, ","))
	}
	return strings.Join(all, "; ")
}

func firstBatch(t *testing.T, text string) *column.Batch {
	t.Helper()
	name, opts := "f.csv", &format.Options{Header: true, Delimiter: ","}
	if text[0] == '{' {
		name, opts = "f.json", nil
	}
	r, err := format.NewReader(strings.NewReader(text), name, opts)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	b, err := r.Next()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestApply(t *testing.T) {
	type renames = map[string]string
	list := strings.Fields
	for name, c := range map[string]struct {
		opts       Options
		file, want string
	}{
		"snake":                {Options{Names: Snake}, "Order ID,Total ($)\n1,2\n", "order_id,total; 1,2"},
		"snake repeats":        {Options{Names: Snake}, "A b,A b\n1,2\n", "a_b,a_b_2; 1,2"},
		"snake collision":      {Options{Names: Snake}, "Fee ($),Fee (%)\n1,2\n", `error: "Fee ($)" and the column "Fee (%)"`},
		"its remedy":           {Options{Names: Snake, Rename: renames{"Fee (%)": "rate"}}, "Fee ($),Fee (%)\n1,2\n", "fee,rate; 1,2"},
		"alike in case":        {Options{Names: Snake}, "Env,env\n1,2\n", "error: same name"},
		"one of two alike":     {Options{Names: Snake, Rename: renames{"env": "stage"}}, "env,Env\n1,2\n", "stage,env; 1,2"},
		"a rename is as typed": {Options{Names: Snake, Rename: renames{"total": "Net"}}, "Total ($),x\n1,2\n", "Net,x; 1,2"},
		"any spelling of old":  {Options{Rename: renames{"cust_no": "customer"}}, "Cust No,x\n1,2\n", "customer,x; 1,2"},
		"the new name":         {Options{Rename: renames{"a": "Cust_ID"}}, "custid,x\n1,2\n", "Cust_ID,x; 1,2"},
		"both names":           {Options{Rename: renames{"a": "b"}}, "{\"a\":1}\n{\"b\":2}\n{\"a\":3,\"b\":3}\n", "b; 1; 2; 3"},
		"both names differ":    {Options{Rename: renames{"a": "b"}}, "a,b\n1,1\n2,3\n", "error: line 3"},

		"drop":               {Options{Drop: []string{"s_s_n, X"}}, "id,SSN,x\n1,2,3\n", "id; 1"},
		"drop its repeats":   {Options{Drop: list("ssn")}, "SSN,id,SSN,ssn\n1,2,3,4\n", "id; 2"},
		"drop by new name":   {Options{Drop: list("ssn"), Rename: renames{"social": "ssn"}}, "id,social\n1,2\n", "id; 1"},
		"drop by old name":   {Options{Drop: list("social"), Rename: renames{"social": "ssn"}}, "id,ssn\n1,2\n", "id; 1"},
		"drop by snake name": {Options{Drop: list("ssn"), Names: Snake}, "id,SSN #\n1,2\n", "id; 1"},
		"drop everything":    {Options{Drop: list("a b")}, "a,b\n1,2\n", "error: no column"},

		"hash":            {Options{Hash: list("EMAIL")}, "id,email\n1,a@b.c\n2,\n", "id,email; 1," + hashOf("a@b.c") + "; 2,-"},
		"hash both names": {Options{Hash: list("a"), Rename: renames{"a": "b"}}, "{\"b\":12}\n{\"a\":\"12\"}\n", "b; " + hashOf("12") + "; " + hashOf("12")},

		"where":           {Options{Where: list("t=D")}, "t,v\nH,1\n\" D \",2\nd,3\n,4\n", "t,v;  D ,2"},
		"where not":       {Options{Where: list("t!=H t!=")}, "t,v\nH,1\nD,2\n,3\n", "t,v; D,2"},
		"where either":    {Options{Where: list("t=A t=B v!=2")}, "t,v\nA,1\nB,2\nB,3\nC,4\n", "t,v; A,1; B,3"},
		"where null":      {Options{Where: list("t=")}, "t,v\nA,1\n,2\n", "t,v; -,2"},
		"where dropped":   {Options{Where: list("t=a=b"), Drop: list("t")}, "t,v\na=b,1\nB,2\n", "v; 1"},
		"where hashed":    {Options{Where: list("t=A"), Hash: list("t")}, "t,v\nA,1\nB,2\n", "t,v; " + hashOf("A") + ",1"},
		"where two names": {Options{Where: list("b=1"), Rename: renames{"a": "b"}}, "{\"a\":1}\n{\"b\":1}\n{\"b\":2}\n", "b; 1; 1"},
	} {
		p := mustPlan(t, c.opts)
		for range 2 { // the second file finds the layout of the first
			b := firstBatch(t, c.file)
			err := p.NewFile().Apply(b)
			if problem, fails := strings.CutPrefix(c.want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), problem) {
				t.Errorf("%s: %v, want %s", name, err, c.want)
			} else if !fails && show(b) != c.want {
				t.Errorf("%s: got %s, want %s", name, show(b), c.want)
			}
		}
	}
}

func TestRecordsOfOtherTypesMayHaveOtherLengths(t *testing.T) {
	delimited := format.Options{Columns: []string{"type", "id", "amount"}}
	fixed := format.Options{Layout: []format.Field{{Name: "type", Width: 1}, {Name: "id", Width: 1}, {Name: "amount", Width: 2}}}
	for _, c := range []struct {
		reading           format.Options
		where, file, want string
		bad               int
	}{
		{delimited, "type=D", "H,2026\nD,1,10\nD,2,20\nT,2,30,end\n", "type,id,amount; D,1,10; D,2,20", 0},
		{delimited, "type=D", "D,1,10\nD,2,20\nD,3,1,5\nD,4\n", "type,id,amount; D,1,10; D,2,20", 2},
		{delimited, "id=1", "D,1,10\nD,2,20\nD,x,1,5\n", "type,id,amount; D,1,10", 1},
		{fixed, "type=D", "H20260\nD110\nD25\nT\n", "type,id,amount; D,1,10", 1},
		{fixed, "id=1", "D110\nDx120\n", "type,id,amount; D,1,10", 1},
	} {
		r, err := format.NewReader(strings.NewReader(c.file), "f.csv", &c.reading)
		if err != nil {
			t.Fatal(err)
		}
		b, err := r.Next()
		if err == nil {
			err = mustPlan(t, Options{Where: []string{c.where}}).NewFile().Apply(b)
		}
		if err = errors.Join(err, r.Close()); err != nil {
			t.Errorf("%q: %v", c.file, err)
		} else if show(b) != c.want || len(b.Bad) != c.bad {
			t.Errorf("%q: got %s, and the bad rows %v", c.file, show(b), b.Bad)
		}
	}
}

func TestTypedColumnsAreTreatedAsTheirText(t *testing.T) {
	b := column.NewBatch()
	b.Lines = append(b.Lines, 1, 2, 3)
	for _, name := range []string{"id", "kind", "n"} {
		c := b.AddColumn(name)
		c.Declared = column.Type{Kind: column.Integer}
		v := c.UseVector()
		v.Reset(c.Declared, 3)
		copy(v.Ints, []int64{10, 20, 30})
	}
	b.Columns[0].Typed.SetNull(2)
	if err := mustPlan(t, Options{Hash: []string{"id"}, Where: []string{"kind!=20"}}).NewFile().Apply(b); err != nil {
		t.Fatal(err)
	}
	if want := "id,kind,n; " + hashOf("10") + ",10,10; -,30,30"; show(b) != want || b.Columns[0].Declared.Kind != column.Text {
		t.Errorf("got %s as %s, want %s", show(b), b.Columns[0].Declared, want)
	}
}

func TestPathColumnsAreReshapedToo(t *testing.T) {
	b := firstBatch(t, "Region,v\neu,1\nus,2\n")
	b.AddConstant("region", "us")
	b.AddConstant("Shop Id", "7")
	b.AddConstant("_date", "2026-01-31")
	if err := mustPlan(t, Options{Names: Snake, Where: []string{"region=eu", "shop_id=7"}}).NewFile().Apply(b); err != nil {
		t.Fatal(err)
	}
	if want := "region,v,shop_id,_date; eu,1,7,2026-01-31"; show(b) != want {
		t.Errorf("got %s", show(b))
	}
}

func TestSnakeCase(t *testing.T) {
	for name, want := range map[string]string{
		"OrderID": "order_id", "orderId": "order_id", " Order  Date ": "order_date", "HTTPStatus": "http_status", "userIDs": "user_ids",
		"E-Mail": "e_mail", "Address1": "address1", "Q1Sales": "q1_sales", "B2B": "b2b", "2024 Total (€)": "2024_total", "_id": "_id",
		"Owner's Name": "owners_name", "Straße/Nr.": "straße_nr", "ＩＤ": "id", "Cafe\u0301": "café", "名前": "名前", "%": "%", "a__b_": "a_b",
	} {
		if got := snakeCase(name); got != want || snakeCase(got) != got {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}

func TestMistakesNameTheirField(t *testing.T) {
	for _, c := range []struct {
		opts  Options
		field string
	}{
		{Options{Names: "camel"}, "names"},
		{Options{Rename: map[string]string{"a": " "}}, "rename"},
		{Options{Rename: map[string]string{"a": "b", "b": "c"}}, "rename"},
		{Options{Rename: map[string]string{"a": "x_y", "b": "XY"}}, "rename"},
		{Options{Drop: []string{""}}, "drop"},
		{Options{Drop: []string{"a"}, Hash: []string{"b"}, Rename: map[string]string{"a": "b"}}, "hash"},
		{Options{Where: []string{"a"}}, "where"},
		{Options{Where: []string{"!=a"}}, "where"},
		{Options{Where: []string{"a>=1"}}, "where"},
		{Options{Where: []string{"a==1"}}, "where"},
	} {
		_, err := c.opts.Plan("")
		if field, ok := errors.AsType[*invalid.Field](err); !ok || field.Path != c.field {
			t.Errorf("%+v: %v", c.opts, err)
		}
	}
	p := mustPlan(t, Options{Drop: []string{"ssn"}, Rename: map[string]string{"no": "id"}})
	if p.CheckUse("key", "SSN") == nil || p.CheckUse("key", "No") == nil || p.CheckUse("key", "ID") != nil {
		t.Error("only the table's own names may be used")
	}
}

func TestNothingIsHashedWithoutAKey(t *testing.T) {
	opts := Options{Hash: []string{"a"}}
	p, _ := opts.Plan("")
	if err := p.NewFile().Apply(firstBatch(t, "a,b\n1,2\n")); err == nil || opts.CheckHashKey("") == nil {
		t.Error("it went without")
	}
	p, _ = opts.SamplePlan()
	if b := firstBatch(t, "a,b\n1,2\n"); p.NewFile().Apply(b) != nil || show(b) != "a,b; (hashed),2" {
		t.Errorf("the sample is %s", show(b))
	}
}

func TestHideError(t *testing.T) {
	p := mustPlan(t, Options{Drop: []string{"ssn"}})
	cause := errors.New("cause")
	err := p.HideError(fmt.Errorf("member %q: %w", "a.csv", remedy.Errorf("%w: %q and %q near %q in column %q; pass %v or %v",
		cause, `1"23`, []string{"123", "F"}, ";", "id", remedy.Set("trailer", "^123"), remedy.Set("quote", `"`))))
	want := `member "a.csv": cause: (hidden) and [(hidden) (hidden)] near ";" in column "id"; pass --trailer or --quote '"'`
	if message := remedy.Of(err); message.Text != want || !errors.Is(err, cause) || strings.Contains(fmt.Sprintf("%#v", message), "123") {
		t.Errorf("got %#v", message)
	}
	if got := p.HideError(errors.New(`cut "12` + "\n3")).Error(); got != "cut (hidden)" {
		t.Errorf("an open quote: %s", got)
	}
	if !eof.Reached(p.HideError(io.EOF)) {
		t.Error("the end of a file became an error")
	}
	if quoting := fmt.Errorf("%q", "123"); mustPlan(t, Options{Names: Snake}).HideError(quoting).Error() != `"123"` {
		t.Error("a plan that hides nothing hid something")
	}
}

// Whatever the file is and however it is damaged, a secret that it holds in no other place than its column stays there.
func FuzzDroppedValuesStayHidden(f *testing.F) {
	const secret = "078051120"
	f.Add("id,ssn\n1,", "\n2,\"a\"b,c\n", "f.csv", "")
	f.Add("id,ssn\n1,2\n3,4\n5,", ",extra\n", "f.csv", "")
	f.Add("id,ssn\n1,", "\n", "f.csv", "^END")
	f.Add("id,n,ssn\n1,1,2\n3,1,4\n\nChecked by ", "\n", "f.csv", "")
	f.Add("id,n,ssn\n1,1,2\n3,1,4\n\nname,kind,x", "\n5,6,7\n", "f.csv", "")
	f.Add("ssn,id\n", ",1,2\n3,4,5\n", "f.csv", "")
	f.Add("1,", "\n2,078051121\n", "f.csv", "")
	f.Add("{\"id\":1,\"ssn\":1}\n{\"ssn\":\"", "\" oops}\n", "f.jsonl", "")
	f.Fuzz(func(t *testing.T, before, after, name, trailer string) {
		r, err := format.NewReader(strings.NewReader(before+secret+after), name, &format.Options{Trailer: trailer})
		if err != nil || strings.Contains(name+trailer, secret) {
			return
		}
		defer r.Close()
		p := mustPlan(t, Options{Drop: []string{"ssn"}})
		file := p.NewFile()
		var shown []string
		for err == nil {
			var b *column.Batch
			if b, err = r.Next(); err != nil {
				break
			}
			if err = file.Apply(b); err != nil || strings.Contains(show(b), secret) {
				return // the secret is another column's name or value
			}
			for row := range b.Rows() {
				shown = append(shown, b.Raw(row))
			}
			for _, bad := range b.Bad {
				shown = append(shown, fmt.Sprintf("%#v", *bad))
			}
		}
		all := fmt.Sprintf("%q %#v %#v", shown, remedy.Of(p.HideError(err)), p.HideNotes(r.Notes()))
		if strings.Contains(all, secret) {
			t.Error(all)
		}
	})
}
