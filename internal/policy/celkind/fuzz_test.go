package celkind_test

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
)

// FuzzExpression holds that no expression breaks a rule down, and that none passes beside its negation.
func FuzzExpression(f *testing.F) {
	f.Add(`object.spec.containers.all(c, c.?image.orValue("").split(":")[1] in ["2"] || has(c.name))`)
	f.Add(`object.metadata.labels == {"a": dyn(1)} && quantity("1Gi").isInteger() || json.unmarshal("[1]").size() > 0`)
	f.Fuzz(func(t *testing.T, source string) {
		if len(source) > 1<<10 || !utf8.ValidString(source) || strings.Contains(source, "random") || strings.Contains(source, "now") {
			return
		}
		passes := 0
		for _, expression := range []string{"(" + source + "\n)", "!((" + source + "\n))"} {
			text := document("ValidatingPolicy", forPods, "validations: [{expression: "+strconv.QuoteToASCII(expression)+"}]")
			if _, err := policy.CompileAll(parse(t, "policy.yaml", text)); err != nil {
				return
			}
			answer := &judge(t, rule.Mode(0), text, pod).Results()[0]
			if strings.Contains(answer.Text(), "internal error") {
				t.Fatal(answer.Text())
			}
			if answer.Outcome == result.Pass {
				passes++
			}
		}
		if passes == 2 {
			t.Error("it passes, and so does its negation")
		}
	})
}
