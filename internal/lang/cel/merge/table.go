package merge

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

// table is client-go's schema of the built-in kinds, a type to a line. client-go's own copy takes
// over 100 ms to read, and importing it registers every API group at start-up. A test holds the two
// equal, and rewrites this one when UPDATE is set.
//
// A line is a name, then the shapes that the type allows, then its fields as NAME=TYPE[=DEFAULT]:
//
//	string, numeric, boolean, untyped   a scalar
//	[]T  [*]T  [KEY,KEY]T               an atomic list, a set, a list with keys
//	{}T  {atomic}T  {separable}T        a map; without T, a struct
//	<atomic>NAME  NAME                  a named type, with or without another way to merge
//
//go:embed table.txt
var table string

var tableLines = sync.OnceValue(func() map[string]string {
	lines := make(map[string]string, strings.Count(table, "\n"))
	for line := range strings.Lines(table) {
		if name, rest, _ := strings.Cut(line, " "); name != "#" {
			lines[name] = rest
		}
	}
	return lines
})

// typesReachedFrom reads only the lines that the named types need.
func typesReachedFrom(names ...string) (types []schema.TypeDef) {
	var reach func(ref schema.TypeRef)
	reach = func(ref schema.TypeRef) {
		if ref.NamedType != nil && !slices.Contains(names, *ref.NamedType) {
			names = append(names, *ref.NamedType)
		}
		if list := ref.Inlined.List; list != nil {
			reach(list.ElementType)
		}
		if fields := ref.Inlined.Map; fields != nil {
			reach(fields.ElementType)
			for _, field := range fields.Fields {
				reach(field.Type)
			}
		}
	}
	for i := 0; i < len(names); i++ {
		if line, found := tableLines()[names[i]]; found {
			types = append(types, schema.TypeDef{Name: names[i], Atom: parseLine(line)})
			reach(schema.TypeRef{Inlined: types[len(types)-1].Atom})
		}
	}
	return types
}

func parseLine(line string) (atom schema.Atom) {
	for word := range strings.FieldsSeq(line) {
		name, rest, isField := strings.Cut(word, "=")
		if !isField {
			shape := parseRef(word).Inlined
			atom = schema.Atom{Scalar: cmp.Or(shape.Scalar, atom.Scalar), List: cmp.Or(shape.List, atom.List), Map: cmp.Or(shape.Map, atom.Map)}
			continue
		}
		ref, fallback, hasDefault := strings.Cut(rest, "=")
		field := schema.StructField{Name: name, Type: parseRef(ref)}
		if hasDefault {
			_ = json.Unmarshal([]byte(fallback), &field.Default) // the test reads every line
		}
		atom.Fields = append(atom.Fields, field)
	}
	return atom
}

func parseRef(text string) schema.TypeRef {
	if text == "" {
		return schema.TypeRef{}
	}
	switch text[0] {
	case '[':
		keys, element, _ := strings.Cut(text[1:], "]")
		list := &schema.List{ElementType: parseRef(element), ElementRelationship: schema.Associative}
		if keys == "" {
			list.ElementRelationship = schema.Atomic
		} else if keys != "*" {
			list.Keys = strings.Split(keys, ",")
		}
		return schema.TypeRef{Inlined: schema.Atom{List: list}}
	case '{':
		relationship, element, _ := strings.Cut(text[1:], "}")
		return schema.TypeRef{Inlined: schema.Atom{Map: &schema.Map{
			ElementType: parseRef(element), ElementRelationship: schema.ElementRelationship(relationship),
		}}}
	case '<':
		relationship, name, _ := strings.Cut(text[1:], ">")
		return schema.TypeRef{NamedType: &name, ElementRelationship: new(schema.ElementRelationship(relationship))}
	}
	switch scalar := schema.Scalar(text); scalar {
	case schema.String, schema.Numeric, schema.Boolean, schema.Untyped:
		return schema.TypeRef{Inlined: schema.Atom{Scalar: &scalar}}
	default:
		return named(text)
	}
}
