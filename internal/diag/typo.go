package diag

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// shortestTypo is the length below which words that differ by a letter are often both meant: Pod and Pool.
const shortestTypo = 6

// OneTypoFrom finds the known word that differs from an unknown one only in letter case, or by one
// letter added, dropped, changed or swapped with the next.
func OneTypoFrom(word string, known []string) (string, bool) {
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
		if isSwap(lower, other) || lower+"s" == other || len(other) >= shortestTypo && len(lower) < len(other)+2*utf8.UTFMax &&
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
