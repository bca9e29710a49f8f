package lint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
)

// shortestTypo is the length below which words that differ by a letter are often both meant: Pod and Pool.
const shortestTypo = 6

// oneTypoFrom finds the known word that differs from an unknown one only in letter case, or by one
// letter added, dropped, changed or swapped with the next.
func oneTypoFrom(word string, known []string) (string, bool) {
	if slices.Contains(known, word) {
		return "", false
	}
	lower := strings.ToLower(word)
	for _, candidate := range known {
		if strings.EqualFold(word, candidate) {
			return candidate, true
		}
	}
	for _, candidate := range known {
		other := strings.ToLower(candidate)
		if isSwap(lower, other) || lower+"s" == other || len(other) >= shortestTypo && max(len(lower)-len(other), len(other)-len(lower)) <= 1 &&
			levenshtein.ComputeDistance(lower, other) == 1 {
			return candidate, true
		}
	}
	return "", false
}

func isSwap(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

func write(word string) string { return "write " + strconv.Quote(word) }

// mostChoices keeps a fix to a line.
const mostChoices = 8

// choose is the fix for a word that is none of the known ones.
func choose(word string, known []string) string {
	if near, found := diag.Nearest(word, known); found {
		return write(near)
	}
	if known = slices.Compact(slices.Sorted(slices.Values(known))); len(known) > mostChoices {
		known = append(known[:mostChoices], "…")
	}
	return "use one of " + strings.Join(known, ", ")
}

func isGlob(text string) bool { return strings.ContainsAny(text, "*?") }

func ruleNames(policy *rule.Policy) (names []string) {
	for _, one := range policy.Rules {
		names = append(names, one.Info().Name)
	}
	return names
}

// hasRule allows for a copy for pod controllers that the policy does not have, which is harmless.
func hasRule(names []string, name string) bool {
	return slices.Contains(names, name) || slices.Contains(names, result.WrittenRule(name))
}
