package manifest

import (
	"encoding/base64"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// converter turns the YAML library's nodes into values, with kubectl's meaning.
type converter struct {
	origin  diag.Position // of the text's first line
	nodes   int
	aliases []*yaml.Node // those being expanded, outermost first
}

func (c *converter) position(node *yaml.Node) diag.Position {
	if c.origin.Source == nil {
		return diag.Position{}
	}
	if len(c.aliases) > 0 {
		node = c.aliases[0]
	}
	return diag.Position{Source: c.origin.Source, Line: c.origin.Line + node.Line - 1, Column: node.Column}
}

func (c *converter) convert(node *yaml.Node, at diag.Position, depth int) (*value.Value, error) {
	if node.Kind == yaml.AliasNode {
		return c.expand(node, at, depth)
	}
	if c.nodes++; c.nodes > mostNodes {
		return nil, faultAt(at, errTooManyNodes)
	}
	if node.Kind == yaml.ScalarNode {
		meaning, word, err := c.scalar(node)
		if err == nil && !meaning.isFinite() {
			err = diag.Errorf(at, "%s is a number that JSON cannot hold", word).WithHint("put it in quotes")
		}
		content := meaning.content(word)
		return content.Placed(at), err
	}
	if depth == mostDepth {
		return nil, faultAt(at, errTooDeep)
	}
	if node.Kind == yaml.MappingNode {
		return c.mapping(node, at, depth)
	}
	items := make([]*value.Value, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = c.convert(child, c.position(child), depth+1); err != nil {
			return nil, err
		}
	}
	return value.List(items...).Placed(at), nil
}

func (c *converter) expand(alias *yaml.Node, at diag.Position, depth int) (*value.Value, error) {
	if slices.Contains(c.aliases, alias) {
		return nil, diag.Errorf(at, "the anchor %q contains itself", alias.Value)
	}
	c.aliases = append(c.aliases, alias)
	defer func() { c.aliases = c.aliases[:len(c.aliases)-1] }()
	return c.convert(alias.Alias, at, depth)
}

func (c *converter) mapping(node *yaml.Node, at diag.Position, depth int) (*value.Value, error) {
	fields := make([]value.Field, 0, len(node.Content)/2)
	for pair := range slices.Chunk(node.Content, 2) {
		child, err := c.convert(pair[1], c.position(pair[0]), depth+1)
		if err != nil {
			return nil, err
		}
		if pair[0].Tag == "!!merge" && pair[0].Value == "<<" {
			sources := []*value.Value{child}
			if pair[1].Kind == yaml.SequenceNode {
				sources = child.Items()
			}
			for _, source := range slices.Backward(sources) {
				if source.Kind() != value.KindMap {
					return nil, diag.Errorf(c.position(pair[0]), "<< merges maps, but found %s", source.Kind())
				}
				fields = append(fields, source.Fields()...)
			}
			continue
		}
		key, err := c.key(pair[0])
		if err != nil {
			return nil, err
		}
		fields = append(fields, value.Field{Key: key, Value: child})
	}
	return value.MapOfLast(fields...).Placed(at), nil
}

func (c *converter) key(node *yaml.Node) (string, error) {
	at := c.position(node)
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.ScalarNode {
		return "", diag.Errorf(at, "a map or list cannot be a key")
	}
	meaning, word, err := c.scalar(node)
	if err == nil && meaning.kind == value.KindNull {
		err = diag.Errorf(at, "null cannot be a key").WithHint("put it in quotes")
	}
	return meaning.key(word), err
}

func (c *converter) scalar(node *yaml.Node) (scalar, string, error) {
	text := scalar{kind: value.KindString}
	if node.Style == 0 {
		return resolve(node.Value), node.Value, nil
	}
	if node.Style&yaml.TaggedStyle == 0 {
		return text, node.Value, nil
	}
	if node.Tag == "!!binary" {
		decoded, err := base64.StdEncoding.DecodeString(node.Value)
		if err != nil {
			return text, "", diag.Errorf(c.position(node), "invalid !!binary: %w", err)
		}
		return text, string([]rune(string(decoded))), nil
	}
	wanted, typed := map[string]value.Kind{
		"!!null": value.KindNull, "!!bool": value.KindBool, "!!int": value.KindInt, "!!float": value.KindFloat,
	}[node.Tag]
	if !typed {
		return text, node.Value, nil
	}
	meaning := resolve(node.Value)
	if wanted == value.KindFloat && meaning.kind == value.KindInt {
		meaning = scalar{kind: value.KindFloat, fraction: float64(meaning.whole)}
	}
	if meaning.kind != wanted {
		return text, "", diag.Errorf(c.position(node), "%q is tagged %s, but is not %s", node.Value, node.Tag, wanted)
	}
	return meaning, node.Value, nil
}
