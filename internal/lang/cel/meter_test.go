package cel_test

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// Each form gives back the text X, through another part of the planner.
var roundTrips = []string{
	"{'k': X}['k']", "{'k': X}.k", "{'k': X}.?k.orValue('')", "{'till': 'till'}[X]", "{'till': 'till'}[?X].orValue('')", "[X][0]",
	"[X][size(X) - 4]", "[X].map(i, i)[0]", "[X].sort().join()", "object.metadata.labels[{'till': 'app'}[X]]",
	"(X.matches('^t') ? X : '')", "(X < object.spec.containers[0].name ? '' : X)", "(has({'k': X}.k) ? 'till' : '')",
	"optional.of(X).value()", "dyn(X)", "string(X)", "(X + '')", "X.lowerAscii()", "X.find('.+')", "X.split(',')[0]", "'%s'.format([X])",
}

func TestMeteringChangesNoAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, outer := range roundTrips {
		for _, middle := range roundTrips {
			source := []string{"'till'", "object.metadata.name"}[random.IntN(2)]
			for _, form := range []string{roundTrips[random.IntN(len(roundTrips))], middle, outer} {
				source = strings.ReplaceAll(form, "X", source)
			}
			if got := answer(t, newScope(t), source); got != `"till"` {
				t.Fatalf("%s gives %s", source, got)
			}
		}
	}
}
