package condition

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/lang/jmespath"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

// FuzzOperators holds that a constant, which is prepared ahead, means what the same value means in a
// variable, and that no operator holds together with its opposite.
func FuzzOperators(f *testing.F) {
	for _, table := range families {
		for line := range strings.Lines(strings.TrimSpace(table)) {
			cells := strings.Split(line, ";")
			f.Add(strings.TrimSpace(cells[0]), strings.TrimSpace(cells[1]))
		}
	}
	f.Fuzz(func(t *testing.T, keyText, wantedText string) {
		key, keyErr := manifest.ParseOne("", keyText)
		wanted, wantedErr := manifest.ParseOne("", wantedText)
		if both := key.String() + wanted.String(); keyErr != nil || wantedErr != nil || len(both) > 1<<10 ||
			strings.Contains(both, "{{") || strings.Contains(both, "$(") {
			return
		}
		names := value.Map().With("k", key).With("v", wanted)
		holds := map[string]bool{}
		for _, op := range operators() {
			holds[op.name] = evaluate(t, names, key, op.name, wanted)
			if evaluate(t, names, value.String("{{k}}"), op.name, value.String("{{v}}")) != holds[op.name] {
				t.Errorf("%s %s %s is %t, but not in variables", key, op.name, wanted, holds[op.name])
			}
		}
		for _, pair := range [][2]string{
			{"Equals", "NotEquals"},
			{"AnyIn", "AllNotIn"},
			{"AllIn", "AnyNotIn"},
			{"In", "NotIn"},
			{"LessThan", "GreaterThanOrEquals"},
			{"GreaterThan", "LessThanOrEquals"},
			{"DurationLessThan", "DurationGreaterThanOrEquals"},
		} {
			if holds[pair[0]] && holds[pair[1]] {
				t.Errorf("%s is both %s and %s %s", key, pair[0], pair[1], wanted)
			}
		}
	})
}

func evaluate(t *testing.T, names, key *value.Value, operator string, wanted *value.Value) bool {
	t.Helper()
	set, err := Compile(value.List(value.Map().With("key", key).With("operator", value.String(operator)).With("value", wanted)))
	if err != nil {
		t.Fatal(err)
	}
	verdict, err := set.Eval(&jmespath.Env{Scope: jmespath.MapScope{Names: names}, Budget: budget.New(t.Context(), budget.Default())})
	if err != nil {
		t.Fatal(err)
	}
	return verdict.Holds
}
