// Package patch changes objects: by strategic merge with Kyverno's anchors, and by JSON Patch.
//
// Nothing is edited in place. A result shares every untouched subtree with its input, and is the
// input itself when nothing changed.
package patch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/cost"
	"github.com/usher/usher/internal/value"
)

// Operation is one step of a JSON Patch (RFC 6902). A nil Value is null.
type Operation struct {
	Op    string       `json:"op"`
	Path  string       `json:"path"`
	From  string       `json:"from,omitempty"`
	Value *value.Value `json:"value,omitempty"`
}

// The kinds of operation.
const (
	OpAdd     = "add"
	OpRemove  = "remove"
	OpReplace = "replace"
	OpMove    = "move"
	OpCopy    = "copy"
	OpTest    = "test"
)

var operationNames = []string{OpAdd, OpRemove, OpReplace, OpMove, OpCopy, OpTest}

// ErrTestFailed is wrapped by the error of a `test` operation that finds another value.
var ErrTestFailed = errors.New("test failed")

// Apply carries out a patch exactly as RFC 6902 says.
func Apply(object *value.Value, operations []Operation) (*value.Value, error) {
	return editor{}.apply(object, operations)
}

// ApplyLeniently carries out a patch as Kyverno does: `add` makes missing parents, `remove` passes
// over a missing path, a negative index counts from the end, and a missing field tests as null.
func ApplyLeniently(object *value.Value, operations []Operation) (*value.Value, error) {
	return editor{lenient: true}.apply(object, operations)
}

type editor struct {
	lenient bool
	budget  *budget.Budget
}

func (e editor) apply(object *value.Value, operations []Operation) (*value.Value, error) {
	patched := object
	for _, operation := range operations {
		var err error
		if patched, err = e.perform(patched, operation); err != nil {
			return nil, fmt.Errorf("%s %q: %w", operation.Op, operation.Path, err)
		}
	}
	if value.Equal(patched, object) {
		return object, nil
	}
	return patched, nil
}

func (e editor) perform(root *value.Value, operation Operation) (*value.Value, error) {
	path, err := parsePointer(operation.Path)
	if err != nil {
		return nil, err
	}
	operand := operation.Value
	if operand == nil {
		operand = value.Null()
	}
	switch operation.Op {
	case OpAdd:
		return e.put(root, path, change{kind: insertion, operand: operand, makeParents: e.lenient})
	case OpReplace:
		return e.put(root, path, change{kind: replacement, operand: operand})
	case OpRemove:
		patched, err := e.edit(root, path, change{kind: removal})
		if e.lenient && errors.Is(err, errMissing) {
			return root, nil
		}
		return patched, err
	case OpMove, OpCopy:
		return e.transfer(root, operation, path)
	case OpTest:
		return root, e.test(root, path, operand)
	default:
		return nil, errors.New("unknown operation; " + diag.OneOf(operation.Op, operationNames))
	}
}

func (e editor) transfer(root *value.Value, operation Operation, to pointer) (*value.Value, error) {
	from, err := parsePointer(operation.From)
	if err != nil {
		return nil, err
	}
	moved, err := e.find(root, from)
	switch {
	case err != nil:
		return nil, fmt.Errorf("from %q: %w", operation.From, err)
	case operation.Op == OpCopy:
	case strings.HasPrefix(operation.Path, operation.From+"/"):
		err = errors.New("a value cannot move into itself")
	case len(from) > 0:
		root, err = e.edit(root, from, change{kind: removal})
	}
	if err != nil {
		return nil, err
	}
	return e.put(root, to, change{kind: insertion, operand: moved})
}

// put shares the operand's nodes, but whoever prints the object pays for each use.
func (e editor) put(root *value.Value, path pointer, c change) (*value.Value, error) {
	if _, err := cost.PrintAt(e.budget, c.operand, len(path)); err != nil {
		return nil, err
	}
	return e.edit(root, path, c)
}

func (e editor) test(root *value.Value, path pointer, expected *value.Value) error {
	found, err := e.find(root, path)
	if err != nil && e.lenient {
		if parent, _ := e.find(root, path[:len(path)-1]); parent.Kind() == value.KindMap {
			err = nil
		}
	}
	if err == nil && !value.Equal(found, expected) {
		return ErrTestFailed
	}
	return err
}
