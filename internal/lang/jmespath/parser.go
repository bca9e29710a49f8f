package jmespath

import "strconv"

// How tightly each operator holds what is on its left.
const (
	bindsNothing = iota
	bindsPipe
	bindsOr
	bindsAnd
	bindsComparison
	bindsFlatten // this and all looser ones end a projection
	bindsStar
	bindsFilter
	bindsDot
	bindsNot
	bindsBracket
)

func (k tokenKind) binds() int {
	switch k {
	case "|":
		return bindsPipe
	case "||":
		return bindsOr
	case "&&":
		return bindsAnd
	case "==", "!=", "<", "<=", ">", ">=":
		return bindsComparison
	case "[]":
		return bindsFlatten
	case "[?":
		return bindsFilter
	case ".":
		return bindsDot
	case "[":
		return bindsBracket
	default:
		return bindsNothing
	}
}

const deepestNesting = 256

// parser climbs precedences. After its first fault it sees only the end of the text, so every rule
// unwinds without checking for errors.
type parser struct {
	text   string
	tokens []token // those not read yet; the last is always tokenEnd
	depth  int
	fault  *SyntaxError
}

func parse(text string) (*syntax, error) {
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	p := parser{text: text, tokens: tokens}
	tree := p.expression(bindsNothing)
	p.expect(tokenEnd)
	if p.fault != nil {
		return nil, p.fault
	}
	return tree, nil
}

func (p *parser) peek(ahead int) tokenKind { return p.tokens[min(ahead, len(p.tokens)-1)].kind }

func (p *parser) next() token {
	taken := p.tokens[0]
	if taken.kind != tokenEnd {
		p.tokens = p.tokens[1:]
	}
	return taken
}

func (p *parser) accept(kind tokenKind) bool {
	if p.peek(0) != kind {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(kind tokenKind) {
	if !p.accept(kind) {
		p.unexpected(p.next(), kind.String())
	}
}

func (p *parser) fail(fault *SyntaxError) *syntax {
	if p.fault == nil {
		p.fault, p.tokens = fault, p.tokens[len(p.tokens)-1:]
	}
	return branch(syntaxIdentity)
}

func (p *parser) unexpected(found token, wanted string) *syntax {
	fault := syntaxErrorf(p.text, found.offset, "expected %s, found %s", wanted, found.kind)
	switch {
	case found.kind != tokenNumber:
	case found.offset > 0 && (isNameByte(p.text[found.offset-1]) || p.text[found.offset-1] == '.'):
		fault.Hint = quoteKeysHint
	default:
		fault.Hint = "a number goes in backticks"
	}
	return p.fail(fault)
}

// expression reads an operand, and then every operator that binds tighter than the given level.
func (p *parser) expression(level int) *syntax {
	if p.depth == deepestNesting {
		return p.fail(syntaxErrorf(p.text, p.tokens[0].offset, "more than %d levels of nesting", deepestNesting))
	}
	p.depth++
	left := p.operand()
	for p.peek(0).binds() > level {
		left = p.operator(left)
	}
	p.depth--
	return left
}

func (p *parser) operand() *syntax {
	if kind := p.peek(0); kind == "[]" || kind == "[?" || kind == "[" && p.opensSubscript() {
		return p.operator(branch(syntaxIdentity))
	}
	switch first := p.next(); first.kind {
	case tokenName, tokenQuotedName:
		if first.kind == tokenName && p.accept("(") {
			return p.call(first)
		}
		return &syntax{kind: syntaxField, name: first.text, offset: first.offset}
	case tokenLiteral:
		return &syntax{kind: syntaxLiteral, literal: first.literal, offset: first.offset}
	case "@":
		return branch(syntaxCurrent)
	case "*":
		return branch(syntaxValueProjection, branch(syntaxIdentity), p.projected(bindsStar))
	case "!":
		return branch(syntaxNot, p.expression(bindsNot))
	case "&":
		return &syntax{kind: syntaxReference, offset: first.offset, children: []*syntax{p.expression(bindsNothing)}}
	case "[":
		return p.list()
	case "{":
		return p.pairs()
	case "(":
		inner := p.expression(bindsNothing)
		p.expect(")")
		return inner
	default:
		return p.unexpected(first, "an expression")
	}
}

// opensSubscript tells [0], [1:] and [*] from a list such as [a, b].
func (p *parser) opensSubscript() bool {
	inside := p.peek(1)
	return inside == tokenNumber || inside == ":" || inside == "*" && p.peek(2) == "]"
}

func (p *parser) operator(left *syntax) *syntax {
	switch symbol := p.next().kind; symbol {
	case ".":
		if p.accept("*") {
			return branch(syntaxValueProjection, left, p.projected(bindsDot))
		}
		return branch(syntaxDot, left, p.afterDot(bindsDot))
	case "[":
		return p.subscript(left)
	case "[]":
		return branch(syntaxProjection, branch(syntaxFlatten, left), p.projected(bindsFlatten))
	case "[?":
		condition := p.expression(bindsNothing)
		p.expect("]")
		return branch(syntaxFilter, left, p.projected(bindsFilter), condition)
	case "|":
		return branch(syntaxPipe, left, p.expression(bindsPipe))
	case "||":
		return branch(syntaxOr, left, p.expression(bindsOr))
	case "&&":
		return branch(syntaxAnd, left, p.expression(bindsAnd))
	default:
		return &syntax{kind: syntaxComparison, name: string(symbol), children: []*syntax{left, p.expression(bindsComparison)}}
	}
}

func (p *parser) afterDot(level int) *syntax {
	switch {
	case p.accept("["):
		return p.list()
	case p.accept("{"):
		return p.pairs()
	case p.peek(0) == tokenName || p.peek(0) == tokenQuotedName || p.peek(0) == "*":
		return p.expression(level)
	default:
		return p.unexpected(p.next(), "a key after the dot")
	}
}

// projected reads what a projection does with each item.
func (p *parser) projected(level int) *syntax {
	switch {
	case p.peek(0).binds() <= bindsFlatten:
		return branch(syntaxIdentity)
	case p.accept("."):
		return p.afterDot(level)
	default:
		return p.expression(level)
	}
}

func (p *parser) subscript(left *syntax) *syntax {
	if p.accept("*") {
		p.expect("]")
		return branch(syntaxProjection, left, p.projected(bindsStar))
	}
	if p.peek(0) != tokenNumber && p.peek(0) != ":" {
		return p.unexpected(p.next(), "an index, a slice or *")
	}
	inside := &syntax{kind: syntaxIndex, offset: p.tokens[0].offset}
	inside.bounds[0] = p.bound()
	for i := 1; i < len(inside.bounds) && p.accept(":"); i++ {
		inside.kind, inside.bounds[i] = syntaxSlice, p.bound()
	}
	p.expect("]")
	indexed := branch(syntaxIndexed, left, inside)
	if inside.kind == syntaxSlice {
		return branch(syntaxProjection, indexed, p.projected(bindsStar))
	}
	return indexed
}

func (p *parser) bound() bound {
	if p.peek(0) != tokenNumber {
		return bound{}
	}
	digits := p.next()
	number, err := strconv.Atoi(digits.text)
	if err != nil {
		p.fail(syntaxErrorf(p.text, digits.offset, "%q is not an index", digits.text))
	}
	return bound{number: number, given: true}
}

// call lets commas be left out or trail, because policies that Kyverno runs do so.
func (p *parser) call(name token) *syntax {
	called := &syntax{kind: syntaxCall, name: name.text, offset: name.offset}
	for p.peek(0) != ")" && p.peek(0) != tokenEnd {
		called.children = append(called.children, p.expression(bindsNothing))
		p.accept(",")
	}
	p.expect(")")
	return called
}

func (p *parser) list() *syntax {
	list := branch(syntaxList, p.expression(bindsNothing))
	for p.accept(",") {
		list.children = append(list.children, p.expression(bindsNothing))
	}
	p.expect("]")
	return list
}

// pairs lets commas be left out too.
func (p *parser) pairs() *syntax {
	pairs := branch(syntaxMap)
	for {
		key := p.next()
		if key.kind != tokenName && key.kind != tokenQuotedName {
			return p.unexpected(key, "a key")
		}
		p.expect(":")
		pairs.children = append(pairs.children, &syntax{kind: syntaxPair, name: key.text, children: []*syntax{p.expression(bindsNothing)}})
		if p.peek(0) == "}" || p.peek(0) == tokenEnd {
			p.expect("}")
			return pairs
		}
		p.accept(",")
	}
}
