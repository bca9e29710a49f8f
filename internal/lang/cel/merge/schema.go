package merge

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/usher/usher/internal/value"
)

// The names of types in the table.
const (
	deducedType  = "__untyped_deduced_"
	atomicType   = "__untyped_atomic_"
	metadataType = "meta.v1.ObjectMeta"
	customType   = "custom"
)

// Schema says how the objects of one kind merge. Goroutines may share it.
type Schema struct {
	root   schema.TypeRef
	strict *schema.Schema // refuses unknown fields, which in a configuration are mistakes
	open   *schema.Schema // keeps them, since an object may come from a newer Kubernetes
}

func named(name string) schema.TypeRef { return schema.TypeRef{NamedType: &name} }

func newSchema(root string, own ...schema.TypeDef) *Schema {
	types := append(own, typesReachedFrom(root, metadataType, deducedType, atomicType)...) //nolint:gocritic // own is not used again
	opened := make([]schema.TypeDef, len(types))
	for i, definition := range types {
		opened[i] = schema.TypeDef{Name: definition.Name, Atom: opening(definition.Atom)}
	}
	return &Schema{root: named(root), strict: &schema.Schema{Types: types}, open: &schema.Schema{Types: opened}}
}

// opening lets every struct in a type hold unknown fields.
func opening(atom schema.Atom) schema.Atom {
	inside := func(ref schema.TypeRef) schema.TypeRef {
		ref.Inlined = opening(ref.Inlined)
		return ref
	}
	if atom.List != nil {
		list := *atom.List
		list.ElementType = inside(list.ElementType)
		atom.List = &list
	}
	if atom.Map != nil {
		open := &schema.Map{ElementType: inside(atom.Map.ElementType), ElementRelationship: atom.Map.ElementRelationship}
		if open.ElementType == (schema.TypeRef{}) {
			open.ElementType = named(deducedType)
		}
		for _, field := range atom.Fields {
			field.Type = inside(field.Type)
			open.Fields = append(open.Fields, field)
		}
		atom.Map = open
	}
	return atom
}

var builtIn sync.Map // type name to *Schema

// BuiltIn is the schema of one of Kubernetes' own kinds, or nil.
func BuiltIn(kind kubeschema.GroupVersionKind) *Schema {
	group, rest, _ := strings.Cut(kind.Group, ".")
	if group == "" {
		group = "core"
	}
	if rest != "" && rest != "k8s.io" && rest != "authorization.k8s.io" && rest != "apiserver.k8s.io" {
		return nil
	}
	name := group + "." + kind.Version + "." + kind.Kind
	known, found := builtIn.Load(name)
	if !found {
		if _, declared := tableLines()[name]; !declared {
			return nil
		}
		known, _ = builtIn.LoadOrStore(name, newSchema(name))
	}
	return known.(*Schema) //nolint:forcetypeassert // nothing else is stored
}

// Unknown is the schema of a kind without a definition: maps merge, and lists are replaced.
var Unknown = sync.OnceValue(func() *Schema {
	return newSchema(customType, schema.TypeDef{Name: customType, Atom: withObjectFields(&schema.Map{ElementType: named(deducedType)})})
})

// withObjectFields declares the fields that every object has, whatever its definition says.
func withObjectFields(root *schema.Map) schema.Atom {
	text := parseRef(string(schema.String))
	fields := []schema.StructField{{Name: "apiVersion", Type: text}, {Name: "kind", Type: text}, {Name: "metadata", Type: named(metadataType)}}
	for _, field := range root.Fields {
		if field.Name != "apiVersion" && field.Name != "kind" && field.Name != "metadata" {
			fields = append(fields, field)
		}
	}
	return schema.Atom{Map: &schema.Map{Fields: fields, ElementType: root.ElementType}}
}

// mostDefinitions bounds the converted definitions that are kept.
const mostDefinitions = 256

var converted = sync.OnceValue(func() *lru.Cache[any, *Schema] {
	cache, _ := lru.New[any, *Schema](mostDefinitions) // fails only for a size below 1
	return cache
})

// OfDefinition is the schema that a CustomResourceDefinition gives one of its versions.
func OfDefinition(definition *value.Value, version string) (*Schema, error) {
	var openAPI *value.Value
	for _, served := range definition.At("spec", "versions").Items() {
		if served.Get("name").Text() == version {
			openAPI = served.At("schema", "openAPIV3Schema")
		}
	}
	if openAPI.Len() == 0 {
		return Unknown(), nil
	}
	// A cluster sends a new copy each time, which its UID and version identify.
	var key any = openAPI
	if metadata := definition.Get("metadata"); metadata.Get("uid").Text() != "" {
		key = metadata.Get("uid").Text() + "/" + metadata.Get("resourceVersion").Text() + "/" + version
	}
	if known, found := converted().Get(key); found {
		return known, nil
	}
	made, err := convert(openAPI)
	if err != nil {
		return nil, fmt.Errorf("cannot use the schema of %s: %w", definition.At("metadata", "name").Text(), err)
	}
	converted().Add(key, made)
	return made, nil
}

func convert(openAPI *value.Value) (*Schema, error) {
	var model spec.Schema
	if err := json.Unmarshal(openAPI.AppendJSON(nil), &model); err != nil {
		return nil, err
	}
	whole, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{customType: &model}, false)
	if err != nil {
		return nil, err
	}
	root, _ := whole.FindNamedType(customType)
	if root.Map == nil {
		return Unknown(), nil
	}
	return newSchema(customType, schema.TypeDef{Name: customType, Atom: withObjectFields(root.Map)}), nil
}
