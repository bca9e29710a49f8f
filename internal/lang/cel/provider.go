package cel

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// The names of the record types. Only the checker knows them: at run time their values are maps.
const (
	requestType        = "kubernetes.AdmissionRequest"
	fullRequestType    = "kyverno.AdmissionRequest"
	namespaceType      = "kubernetes.Namespace"
	exceptionsType     = "kyverno.Exceptions"
	serviceAccountType = "user.ServiceAccount"
	variablesTypeName  = "kubernetes.variables"
)

// The names of the types that mutations construct.
const (
	objectTypeName    = "Object"
	jsonPatchTypeName = "JSONPatch"
)

var variablesType = types.NewObjectType(variablesTypeName)

type record map[string]*types.Type

var records = sync.OnceValue(func() map[string]record {
	all := map[string]record{}
	declare := func(name string, fields record) *types.Type {
		all[name] = fields
		return types.NewObjectType(name)
	}
	text, texts, moment := types.StringType, types.NewListType(types.StringType), types.TimestampType
	textMap := types.NewMapType(text, text)

	kind := declare("kubernetes.GroupVersionKind", record{"group": text, "version": text, "kind": text})
	resource := declare("kubernetes.GroupVersionResource", record{"group": text, "version": text, "resource": text})
	declare(requestType, record{
		"kind": kind, "resource": resource, "subResource": text,
		"requestKind": kind, "requestResource": resource, "requestSubResource": text,
		"name": text, "namespace": text, "operation": text, "dryRun": types.BoolType, "options": types.DynType,
		"userInfo": declare("kubernetes.UserInfo", record{
			"username": text, "uid": text, "groups": texts, "extra": types.NewMapType(text, texts),
		}),
	})
	declare(fullRequestType, record{"object": types.DynType, "oldObject": types.DynType})
	maps.Copy(all[fullRequestType], all[requestType])

	declare(namespaceType, record{
		"metadata": declare("kubernetes.NamespaceMetadata", record{
			"name": text, "generateName": text, "namespace": text, "labels": textMap, "annotations": textMap,
			"UID": text, "resourceVersion": text, "generation": types.IntType, "finalizers": texts,
			"creationTimestamp": moment, "deletionTimestamp": moment, "deletionGracePeriodSeconds": types.IntType,
		}),
		"spec": declare("kubernetes.NamespaceSpec", record{"finalizers": texts}),
		"status": declare("kubernetes.NamespaceStatus", record{
			"phase": text,
			"conditions": types.NewListType(declare("kubernetes.NamespaceCondition", record{
				"type": text, "status": text, "reason": text, "message": text, "lastTransitionTime": moment,
			})),
		}),
	})
	declare(exceptionsType, record{"allowedImages": texts, "allowedValues": texts})
	declare(serviceAccountType, record{"Name": text, "Namespace": text})
	declare(jsonPatchTypeName, record{"op": text, "path": text, "from": text, "value": types.DynType})
	return all
})

// provider adds the records, the types of mutations and one policy's variables to the standard types.
type provider struct {
	types.Provider
	variables record
}

// isObjectType accepts Object and the types of its parts, such as Object.spec.containers.
func isObjectType(name string) bool {
	rest, found := strings.CutPrefix(name, objectTypeName)
	return found && (rest == "" || rest[0] == '.')
}

func (p *provider) record(name string) (record, bool) {
	if name == variablesTypeName {
		return p.variables, true
	}
	fields, found := records()[name]
	return fields, found
}

func (p *provider) FindStructType(name string) (*types.Type, bool) {
	if _, found := p.record(name); found || isObjectType(name) {
		return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
	}
	return p.Provider.FindStructType(name)
}

func (p *provider) FindStructFieldNames(name string) ([]string, bool) {
	if fields, found := p.record(name); found || isObjectType(name) {
		return slices.Sorted(maps.Keys(fields)), true
	}
	return p.Provider.FindStructFieldNames(name)
}

func (p *provider) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if isObjectType(name) {
		return &types.FieldType{Type: types.DynType}, true
	}
	fields, found := p.record(name)
	if !found {
		return p.Provider.FindStructFieldType(name, field)
	}
	fieldType, found := fields[field]
	return &types.FieldType{Type: fieldType}, found
}

func (p *provider) NewValue(name string, fields map[string]ref.Val) ref.Val {
	if name == jsonPatchTypeName || isObjectType(name) {
		return &constructed{typeName: name, fields: fields}
	}
	return p.Provider.NewValue(name, fields)
}
