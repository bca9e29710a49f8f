package cel

import (
	"cmp"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/lang/cost"
	"github.com/usher/usher/internal/value"
)

// scale spends on every node of a value. A few lines of CEL can build one whose parts are shared so
// often that nothing could walk it to the end.
type scale struct {
	spending *budget.Budget
	prints   bool // the value is about to be written out, which takes memory too
	steps    int
}

func (s *scale) addAll(vals []ref.Val) error {
	for _, val := range vals {
		if err := s.add(val, 0); err != nil {
			return err
		}
	}
	return nil
}

func (s *scale) spend(nodes, textBytes int) error {
	steps := nodes + textBytes/cost.BytesPerStep
	s.steps += steps
	if s.prints {
		return cmp.Or(s.spending.Step(steps), s.spending.Allocate(itemBytes+textBytes))
	}
	return s.spending.Step(steps)
}

func (s *scale) add(val ref.Val, depth int) error {
	if depth > cost.Deepest {
		return s.spending.Exhaust(cost.ErrTooDeep)
	}
	switch typed := val.(type) {
	case types.String:
		return s.spend(1, len(typed))
	case *documentMap:
		return s.addDocument(typed.node)
	case *documentList:
		return s.addDocument(typed.node)
	case *constructed:
		return s.add(types.NewDynamicMap(adapter{}, typed.fields), depth)
	case *types.Optional:
		if typed.HasValue() {
			return s.add(typed.GetValue(), depth+1)
		}
	case traits.Iterable:
		mapper, isMap := typed.(traits.Mapper)
		for element := range elements(typed) {
			err := s.add(element, depth+1)
			if err == nil && isMap {
				err = s.add(mapper.Get(element), depth+1)
			}
			if err != nil {
				return err
			}
		}
	}
	return s.spend(1, textSize(val))
}

// addDocument needs no limit on depth, since a document was held to one when it was read or made.
func (s *scale) addDocument(node *value.Value) error {
	err := s.spend(1, len(node.Text()))
	for i := 0; i < node.Len() && err == nil; i++ {
		if fields := node.Fields(); fields == nil {
			err = s.addDocument(node.Item(i))
		} else if err = s.spend(0, len(fields[i].Key)); err == nil {
			err = s.addDocument(fields[i].Value)
		}
	}
	return err
}
