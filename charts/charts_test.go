package charts

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/usher/usher/internal/api"
	"github.com/usher/usher/internal/api/celpolicy"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

// An API server silently drops a field that the schema lacks, so a stale CRD would weaken policies.
func TestSchemasHaveEveryField(t *testing.T) {
	for name, spec := range map[string]any{
		"clusterpolicies.kyverno.io": api.PolicySpec{}, "policies.kyverno.io": api.PolicySpec{}, "globalcontextentries.kyverno.io": api.GlobalContextSpec{},
		"validatingpolicies.policies.kyverno.io": celpolicy.ValidatingSpec{}, "mutatingpolicies.policies.kyverno.io": celpolicy.MutatingSpec{},
		"generatingpolicies.policies.kyverno.io": celpolicy.GeneratingSpec{}, "deletingpolicies.policies.kyverno.io": celpolicy.DeletingSpec{},
		"policyexceptions.policies.kyverno.io": celpolicy.ExceptionSpec{},
	} {
		text, err := Definitions.ReadFile("usher/definitions/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		definition, err := manifest.ParseOne(name, string(text))
		if err != nil {
			t.Fatal(err)
		}
		for _, version := range definition.At("spec", "versions").Items() {
			for _, field := range missing("spec", reflect.TypeOf(spec), version.At("schema", "openAPIV3Schema", "properties", "spec")) {
				t.Errorf("%s lacks %s; run go generate ./charts", name, field)
			}
		}
	}
}

func missing(path string, of reflect.Type, schema *value.Value) (fields []string) {
	switch {
	case schema == nil:
		return []string{path}
	case schema.Get("x-kubernetes-preserve-unknown-fields").Bool() || schema.Get("type").Text() == "string":
		return nil
	case of.Kind() == reflect.Pointer:
		return missing(path, of.Elem(), schema)
	case of.Kind() == reflect.Slice:
		return missing(path+"[]", of.Elem(), schema.Get("items"))
	case of.Kind() != reflect.Struct:
		return nil
	}
	for field := range of.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			fields = append(fields, missing(path, field.Type, schema)...)
		case name != "" && name != "-":
			fields = append(fields, missing(fmt.Sprint(path, ".", name), field.Type, schema.At("properties", name))...)
		}
	}
	return fields
}
