package value

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// ParseJSON reads one JSON text, which has no source.
func ParseJSON(text string) (*Value, error) {
	var raw json.RawMessage
	if err := json.Unmarshal([]byte(text), &raw); err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	tokens := json.NewDecoder(bytes.NewReader(raw))
	tokens.UseNumber()
	return fromTokens(tokens)
}

// UnmarshalJSON fills a Value that encoding/json has just allocated.
func (v *Value) UnmarshalJSON(text []byte) error {
	parsed, err := ParseJSON(string(text))
	if err == nil {
		*v = *parsed
	}
	return err
}

func fromTokens(tokens *json.Decoder) (*Value, error) {
	token, err := tokens.Token()
	if err != nil {
		return nil, err
	}
	if number, isNumber := token.(json.Number); isNumber {
		if whole, err := number.Int64(); err == nil {
			return Int(whole), nil
		}
		fraction, err := number.Float64()
		return Float(fraction), err
	}
	opening, isCollection := token.(json.Delim)
	if !isCollection {
		return From(token)
	}
	var children []*Value
	for tokens.More() {
		child, err := fromTokens(tokens)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	if _, err := tokens.Token(); err != nil || opening == '[' {
		return List(children...), err
	}
	var fields []Field
	for i := 0; i < len(children); i += 2 {
		fields = append(fields, Field{Key: children[i].Text(), Value: children[i+1]})
	}
	return MapOfLast(fields...), nil
}
