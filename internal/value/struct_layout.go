package value

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/usher/usher/internal/diag"
)

// structLayout is a struct's fields by their JSON names, those of inlined structs included.
type structLayout struct {
	of      reflect.Type
	names   []string
	indexes map[string][]int
}

var layouts sync.Map // reflect.Type to *structLayout

func layoutOf(structure reflect.Type) *structLayout {
	if known, found := layouts.Load(structure); found {
		return known.(*structLayout) //nolint:forcetypeassert // nothing else is stored
	}
	layout := &structLayout{of: structure, indexes: map[string][]int{}}
	layout.collect(structure, nil)
	layouts.Store(structure, layout)
	return layout
}

func (l *structLayout) collect(structure reflect.Type, prefix []int) {
	for i := range structure.NumField() {
		field := structure.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		index := append(slices.Clip(prefix), i)
		switch {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			l.collect(field.Type, index)
		case name == "-" || !field.IsExported():
		case name == "":
			l.add(field.Name, index)
		default:
			l.add(name, index)
		}
	}
}

// add lets an outer field hide an inlined one of the same name, as encoding/json does.
func (l *structLayout) add(name string, index []int) {
	earlier, taken := l.indexes[name]
	if !taken {
		l.names = append(l.names, name)
	}
	if !taken || len(index) < len(earlier) {
		l.indexes[name] = index
	}
}

func (l *structLayout) find(key string, ignoreCase bool) ([]int, bool) {
	index, found := l.indexes[key]
	if !found && ignoreCase {
		if i := slices.IndexFunc(l.names, func(name string) bool { return strings.EqualFold(name, key) }); i >= 0 {
			return l.indexes[l.names[i]], true
		}
	}
	return index, found
}

// hintForUnknown guesses why a key is not in the last of the nested structs: it is misspelt, or
// indented too much or too little.
func hintForUnknown(key string, owners []*structLayout) string {
	innermost := owners[len(owners)-1]
	if hint := diag.Suggest(key, innermost.names); hint != "" {
		return hint
	}
	for _, owner := range slices.Backward(owners[:len(owners)-1]) {
		if _, found := owner.indexes[key]; found {
			return "it belongs further out, so indent it less"
		}
	}
	for _, name := range innermost.names {
		child := innermost.of.FieldByIndex(innermost.indexes[name]).Type
		for child.Kind() == reflect.Pointer || child.Kind() == reflect.Slice {
			child = child.Elem()
		}
		if child.Kind() != reflect.Struct {
			continue
		}
		if _, found := layoutOf(child).indexes[key]; found {
			return fmt.Sprintf("it belongs under %q", name)
		}
	}
	return ""
}
