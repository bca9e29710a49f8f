package merge

import "sigs.k8s.io/structured-merge-diff/v6/schema"

// Shape is the type of one place in an object. The zero Shape may hold anything.
type Shape struct {
	types *schema.Schema
	atom  schema.Atom
}

// Shape is the type of the whole object.
func (s *Schema) Shape() Shape { return Shape{types: s.strict}.resolve(s.root) }

func (s Shape) resolve(ref schema.TypeRef) Shape {
	atom, _ := s.types.Resolve(ref) // a type that is not known may hold anything
	return Shape{s.types, atom}
}

// IsList reports whether nothing but a list fits.
func (s Shape) IsList() bool { return s.atom.List != nil && s.atom.Map == nil && s.atom.Scalar == nil }

// Item is the type of a list's items.
func (s Shape) Item() Shape {
	if !s.IsList() {
		return Shape{}
	}
	return s.resolve(s.atom.List.ElementType)
}

// Fields names a struct's fields. It is nil for any other type, such as a map with free keys.
func (s Shape) Fields() (names []string) {
	if s.atom.Map != nil && s.atom.Map.ElementType == (schema.TypeRef{}) {
		for _, field := range s.atom.Fields {
			names = append(names, field.Name)
		}
	}
	return names
}

// Field is the type of a struct's field.
func (s Shape) Field(name string) (field Shape, known bool) {
	if s.atom.Map == nil {
		return Shape{}, false
	}
	found, known := s.atom.FindField(name)
	if !known {
		return Shape{}, false
	}
	return s.resolve(found.Type), true
}
