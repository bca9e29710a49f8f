package value

import (
	"slices"
	"strconv"
	"testing"

	"github.com/usher/usher/internal/diag"
)

func TestAbsentValuesReadAsNull(t *testing.T) {
	var absent *Value
	if !absent.IsNull() || absent.At("a", "b") != nil || absent.Item(0) != nil || absent.Len() != 0 || absent.Text() != "" ||
		absent.Int() != 0 || absent.Bool() || absent.Position().Known() || absent.String() != "null" || !Equal(absent, Null()) {
		t.Error("a nil value does not read as null")
	}
	if text := String("abc"); text.Len() != 0 || text.Items() != nil || text.Fields() != nil || text.Int() != 0 || Int(1).Bool() {
		t.Error("an accessor reads another kind's payload")
	}
}

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{`{"a":1,"b":[2]}`, `{"b":[2.0], "a":1}`, true},
		{`[1,2]`, `[2,1]`, false},
		{`[1]`, `[1,1]`, false},
		{`{"a":null}`, `{"b":null}`, false},
		{`{"a":null}`, `{}`, false},
		{`1`, `"1"`, false},
		{`[]`, `{}`, false},
		{`9007199254740993`, `9007199254740992`, false},
	} {
		if a, b := parsed(t, c.a), parsed(t, c.b); Equal(a, b) != c.equal || Equal(b, a) != c.equal {
			t.Errorf("Equal(%s, %s) is not %t", c.a, c.b, c.equal)
		}
	}
}

func TestMapsOfEveryWidthFindTheirKeys(t *testing.T) {
	var grown *Value
	for width := range 2 * widestUnindexed {
		grown = grown.With(strconv.Itoa(width), Int(int64(width)))
		repeated := parsed(t, `{"0":"replaced",`+grown.String()[1:])
		if !Equal(grown, repeated) || !slices.Equal(grown.Keys(), repeated.Keys()) || grown.Get("none") != nil ||
			grown.Get(strconv.Itoa(width/2)).Int() != int64(width/2) {
			t.Fatalf("%s and %s", grown, repeated)
		}
	}
}

func TestEditsLeaveTheOriginalAlone(t *testing.T) {
	const text = `{"a":{"b":1,"gone":null},"c":[null,{"gone":null}],"d":{"e":2}}`
	v := parsed(t, text)
	for want, edited := range map[string]*Value{
		`{"a":3,"c":[null,{"gone":null}],"d":{"e":2}}`:           v.With("a", Int(3)),
		`{"c":[null,{"gone":null}],"d":{"e":2,"f":{"g":["h"]}}}`: v.WithAt([]string{"d", "f", "g"}, Strings("h")).Without("a"),
		`{"a":{"b":1},"c":[null,{}],"d":{"e":2}}`:                v.WithoutNulls(),
	} {
		if edited.String() != want || edited.Position() != v.Position() || v.String() != text {
			t.Errorf("got %s from %s, want %s", edited, v, want)
		}
	}
	if v.WithoutNulls().Get("d") != v.Get("d") || v.Without("none") != v || v.With("a", v.Get("a")) != v {
		t.Error("what did not change was copied")
	}
}

func TestLocateUsesTheNearestField(t *testing.T) {
	v := parsed(t, "{\n\"a\": [\n{}]}")
	if err := Locate(v, diag.FieldErrorf(diag.PathOf("a").Index(0).Key("b"), "missing")); err.Error() != "f:3: a[0].b: missing" {
		t.Errorf("got %v", err)
	}
}

func TestFrom(t *testing.T) {
	v, err := From(map[string]any{"z": []any{nil, 1.5, int64(2)}, "a": struct{ N uint8 }{3}, "v": String("s")})
	if err != nil || v.String() != `{"a":{"N":3},"v":"s","z":[null,1.5,2]}` {
		t.Errorf("got %s, %v", v, err)
	}
	if _, err := From([]any{make(chan int)}); err == nil {
		t.Error("a channel became a value")
	}
	if Number(2).Kind() != KindInt || Number(2.5).Kind() != KindFloat || Number(1e18).Kind() != KindFloat {
		t.Error("Number chose the wrong kind")
	}
}
