// Package manifest reads files as kubectl does, keeping each field's place, and writes them.
package manifest

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// Parse reads all documents of a YAML stream or of JSON. Empty documents are dropped, Lists are
// flattened, and null fields are kept.
func Parse(name string, text []byte) ([]*value.Value, error) {
	documents, err := parseAll(name, bytes.NewReader(text))
	var objects []*value.Value
	for _, document := range documents {
		objects = flatten(objects, document)
	}
	return objects, err
}

// ParseOne reads one YAML or JSON document of any type, and does not flatten it. An empty text is
// null. With the name "", values have no positions.
func ParseOne(name, text string) (*value.Value, error) {
	documents, err := parseAll(name, strings.NewReader(text))
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return value.Null(), nil
	case len(documents) > 1:
		return nil, diag.Errorf(documents[1].Position(), "expected one document, found %d", len(documents))
	}
	return documents[0], nil
}

func parseAll(name string, text io.Reader) ([]*value.Value, error) {
	origin := diag.Position{Line: 1}
	if name != "" {
		origin.Source = &diag.Source{Name: name}
	}
	var documents []*value.Value
	for decoder := yaml.NewDecoder(text); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, faultAt(diag.Position{Source: origin.Source}, err)
		}
		nodes := converter{origin: origin}
		document, err := nodes.convert(node.Content[0], nodes.position(node.Content[0]), 0)
		if err != nil {
			return nil, err
		}
		if !document.IsNull() {
			documents = append(documents, document)
		}
	}
}

func flatten(objects []*value.Value, document *value.Value) []*value.Value {
	if !strings.HasSuffix(document.Get("kind").Text(), "List") || document.Get("items") == nil {
		return append(objects, document)
	}
	for _, item := range document.Get("items").Items() {
		objects = flatten(objects, item)
	}
	return objects
}
