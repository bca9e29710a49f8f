package cost

import "regexp/syntax"

// RegexSize is roughly the number of instructions that a regular expression compiles to.
func RegexSize(source string) (int, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return 0, err
	}
	return instructions(tree), nil
}

func instructions(tree *syntax.Regexp) int {
	count := 1
	if tree.Op == syntax.OpLiteral {
		count = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		count += instructions(part) * max(1, tree.Min, tree.Max)
	}
	return count
}

// RegexSearch is the steps of a search in which every instruction looks at every byte.
func RegexSearch(size, textBytes int) int {
	const looksPerStep = 24
	return Product(size, textBytes) / looksPerStep
}
