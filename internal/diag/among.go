package diag

import "slices"

// Among is nil when the word at path is one of the allowed ones, and else the fault.
func Among[Word ~string](path Path, word Word, allowed ...Word) error {
	if slices.Contains(allowed, word) {
		return nil
	}
	known := make([]string, len(allowed))
	for i, one := range allowed {
		known[i] = string(one)
	}
	return FieldErrorf(path, "unknown value %q", word).WithHint(OneOf(string(word), known))
}
