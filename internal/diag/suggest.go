package diag

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName bounds the words worth comparing, since the distance takes quadratic time.
const longestName = 128

// Nearest returns the known word that the given one is most likely a misspelling of.
func Nearest(word string, known []string) (string, bool) {
	if len(word) > longestName {
		return "", false
	}
	best, bestDistance := "", min(3, max(1, (len(word)+1)/3))+1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}

// Suggest is the hint for a misspelt word, or "" when no known word is near.
func Suggest(word string, known []string) string {
	if near, found := Nearest(word, known); found {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return ""
}

// OneOf is the hint for a word outside a short list: the near one, else all of them.
func OneOf(word string, known []string) string {
	if hint := Suggest(word, known); hint != "" {
		return hint
	}
	return "use one of " + strings.Join(known, ", ")
}
