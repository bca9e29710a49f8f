package value

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/usher/usher/internal/diag"
)

func parsed(t *testing.T, text string) *Value {
	t.Helper()
	v, _, err := new(Builder).ReadJSON(text, diag.Position{Source: &diag.Source{Name: "f"}, Line: 1, Column: 1})
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return v
}

var jsonSamples = []string{
	` {"a": [1, -0, 1.0, 2e3, -1.5E-2, 9223372036854775807, 9223372036854775808], "b": {}, "c": [ ], "a": null} `,
	`["", "a long run of plain text", "\"\\\/\b\f\n\r\t", "\u00e9\ud83d\ude00", "\ud83d", "\ude00\ud83dx\ud83d\u0041", true, false]`,
	"\"é😀\x7f\xff\xe2\x82 and more\"", "", "01", "1.", "-", "1e", "1e999", "[1,]", `{"a":1,}`, `{a:1}`, "nul", `"\x"`, `"\u12g4"`,
	`"\u+123"`, "\"a\tb\"", "1 2", "[1\x00]", "\ufeff1",
}

// agreeWithAPIServer compares ParseJSON with the API server's reader, which is built on encoding/json.
func agreeWithAPIServer(t *testing.T, text string) {
	t.Helper()
	got, err := ParseJSON(text)
	if errors.Is(err, ErrTooDeep) {
		return
	}
	var want any
	wantErr := kubejson.Unmarshal([]byte(text), &want)
	if (err != nil) != (wantErr != nil) || err == nil && !reflect.DeepEqual(got.Native(), want) {
		t.Fatalf("%q: got %s, %v; want %v, %v", text, got, err, want, wantErr)
	}
}

func FuzzParseJSON(f *testing.F) {
	for _, text := range jsonSamples {
		f.Add(text)
	}
	f.Fuzz(agreeWithAPIServer)
}

func TestACutTextEndsUnexpectedly(t *testing.T) {
	for _, text := range jsonSamples[:3] {
		for length := range len(strings.TrimSpace(text)) {
			if _, err := ParseJSON(text[:length]); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%q: got %v", text[:length], err)
			}
		}
	}
}

func TestJSONDepthLimit(t *testing.T) {
	deepest := strings.Repeat("[", MostDepth) + strings.Repeat("]", MostDepth)
	if _, err := ParseJSON(deepest); err != nil {
		t.Error(err)
	}
	if _, err := ParseJSON(`{"a":` + deepest + "}"); !errors.Is(err, ErrTooDeep) {
		t.Errorf("got %v", err)
	}
}

func TestJSONKeepsOrderAndPositions(t *testing.T) {
	v := parsed(t, "{\"z\": 1, \"é\": 2, \"a\":\n  [3,\n 4], \"z\": 5} rest")
	if v.String() != `{"z":5,"é":2,"a":[3,4]}` {
		t.Errorf("got %s", v)
	}
	for node, want := range map[*Value][2]int{v: {1, 1}, v.Get("a"): {1, 18}, v.Get("a").Item(1): {3, 2}, v.Get("z"): {3, 6}} {
		if at := node.Position(); [2]int{at.Line, at.Column} != want {
			t.Errorf("%s is at %d:%d, want %v", node, at.Line, at.Column, want)
		}
	}
}

func randomValue(random *rand.Rand, depth int) *Value {
	text := func() (made string) {
		parts := []string{"a", "B", "seven b", "<", ">", "&", `"`, `\`, "/", "\n", "\b", "\x00", "\x7f", "é", "😀", "\u2028", "\ufffd", "\xff"}
		for range random.IntN(4) {
			made += parts[random.IntN(len(parts))]
		}
		return made
	}
	var fields []Field
	var items []*Value
	for range random.IntN(depth*depth*depth*4 + 1) {
		child := randomValue(random, depth-1)
		fields, items = append(fields, Field{Key: text(), Value: child}), append(items, child)
	}
	choices := []*Value{
		MapOfLast(fields...), List(items...), String(text()), Int(random.Int64() >> random.IntN(64)),
		Float(random.NormFloat64() * math.Pow10(random.IntN(60)-30)), Bool(random.IntN(2) == 0), Null(),
	}
	return choices[random.IntN(len(choices))]
}

func TestJSONIsWrittenAndReadAsByEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		v := randomValue(random, 2)
		want, err := json.Marshal(v.Native())
		if got := v.AppendSortedJSON(nil); err != nil || string(got) != string(want) {
			t.Fatalf("got %s, want %s, %v", got, want, err)
		}
		if !json.Valid(v.AppendJSON(nil)) {
			t.Fatalf("%s is not JSON", v)
		}
		agreeWithAPIServer(t, v.String())
	}
}
