package value

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/diag"
)

type oneOrMany struct {
	One  string
	Many []string
}

func (o *oneOrMany) ShapeFor(node *Value) any {
	if node.Kind() == KindList {
		return &o.Many
	}
	return &o.One
}

type heading struct {
	Name string `json:"name"`
}

type shelf struct {
	Width int8 `json:"width"`
}

type cupboard struct {
	heading `json:",inline"`
	Open    *bool             `json:"open,omitempty"`
	Weight  float64           `json:"weight"`
	Count   uint              `json:"count"`
	Shelves []shelf           `json:"shelves"`
	Labels  map[string]string `json:"labels"`
	Key     []byte            `json:"key"`
	Built   time.Time         `json:"built"`
	Owners  oneOrMany         `json:"owners"`
	Raw     *Value            `json:"raw"`
	Extra   any               `json:"extra"`
	Hidden  string            `json:"-"`
}

func TestDecode(t *testing.T) {
	v := parsed(t, `{"name":"a","open":false,"weight":2,"count":3.0,"shelves":[{"width":4},{"width":null}],"labels":{"k":"v"},
		"key":"aGk=","built":"2020-01-02T00:00:00Z","owners":["x"],"raw":null,"extra":[1]}`)
	want := cupboard{
		heading: heading{Name: "a"}, Open: new(bool), Weight: 2, Count: 3, Shelves: []shelf{{4}, {}}, Labels: map[string]string{"k": "v"},
		Key: []byte("hi"), Built: time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC), Owners: oneOrMany{Many: []string{"x"}},
		Raw: v.Get("raw"), Extra: []any{int64(1)},
	}
	var got cupboard
	if err := Decode(v, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDecodeExplainsFaults(t *testing.T) {
	for text, want := range map[string]string{
		`"nane":1`:                  `nane: unknown field; did you mean "name"?`,
		`"width":1`:                 `width: unknown field; it belongs under "shelves"`,
		`"shelves":[{"labels":{}}]`: "shelves[0].labels: unknown field; it belongs further out",
		`"Hidden":"x"`:              "Hidden: unknown field",
		`"labels":{"k":1}`:          "labels.k: expected a string, found an integer; put it in quotes",
		`"shelves":{}`:              "shelves: expected a list, found a map",
		`"shelves":[{"width":128}]`: "shelves[0].width: 128 is out of range",
		`"count":-1`:                "count: -1 is out of range",
		`"count":1.5`:               "count: expected an integer, found a number",
		`"open":"true"`:             "open: expected a boolean, found a string",
		`"key":"!"`:                 "key: illegal base64",
		`"built":"soon"`:            "built: parsing time",
		`"owners":{}`:               "owners: expected a string, found a map",
	} {
		if err := Decode(parsed(t, "{\n"+text+"}"), new(cupboard)); err == nil || !strings.HasPrefix(err.Error(), "f:2: "+want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestDecodeReportsManyFaultsButNotAll(t *testing.T) {
	err := Decode(parsed(t, "["+strings.Repeat("1,", 2*mostFaults)+"1]"), new([]string))
	if got := len(diag.Errors(err)); got != mostFaults {
		t.Errorf("got %d faults", got)
	}
}

func TestLenientDecoder(t *testing.T) {
	var got cupboard
	if err := (Decoder{AllowUnknown: true, IgnoreCase: true}).Decode(parsed(t, `{"NAME":"a","other":1}`), &got); err != nil || got.Name != "a" {
		t.Errorf("got %+v, %v", got, err)
	}
}
