package cel_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lang/cel"
	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/internal/value"
)

// echo answers every lookup with what it was asked.
type echo struct{ lookup.Cluster }

func said(format string, args ...any) *value.Value {
	return value.Map(value.Field{Key: "asked", Value: value.String(fmt.Sprintf(format, args...))})
}

func (echo) Get(_ context.Context, query lookup.Query) (*value.Value, error) {
	if query.Name == "absent" {
		return nil, lookup.ErrNotFound
	}
	return said("%s %s/%s", query.Resource.GroupResource(), query.Namespace, query.Name), nil
}

func (echo) List(_ context.Context, query lookup.Query) ([]*value.Value, error) {
	return []*value.Value{said("%s %s %v", query.Resource.GroupResource(), query.Namespace, query.Selector)}, nil
}

func (echo) Call(_ context.Context, call lookup.APICall) (*value.Value, error) {
	allowed := call.Body.At("spec", "user").Text() == "owner" && call.Body.At("spec", "resourceAttributes", "verb").Text() == "get"
	return said("%s %s %s", call.Method, call.Path, call.Body).WithAt([]string{"status", "allowed"}, value.Bool(allowed)), nil
}

func (echo) Do(_ context.Context, request lookup.HTTPRequest) (lookup.HTTPResponse, error) {
	if strings.HasSuffix(request.URL, "/list") {
		return lookup.HTTPResponse{Status: 404, Body: value.List()}, nil
	}
	return lookup.HTTPResponse{Status: 200, Body: said("%s %v %s %s", request.Method, request.Headers, request.Body, request.CABundle)}, nil
}

func (echo) Inspect(_ context.Context, image lookup.Image) (*value.Value, error) {
	return value.Map().With("image", value.String(image.Reference)).With("configData", said("config")), nil
}

type globals struct{}

func (globals) Get(_ context.Context, entry, projection string) (*value.Value, error) {
	return value.String(entry + "." + projection), nil
}

func scopeBehind(t *testing.T, gate lookup.Gate) *cel.Scope {
	scope := newScope(t)
	scope.Gate, scope.Sources = gate, gate.Confine(lookup.Sources{Cluster: echo{}, HTTP: echo{}, Registry: echo{}, Globals: globals{}})
	return scope
}

func TestDataLibraries(t *testing.T) {
	for source, want := range map[string]string{
		`resource.Get("v1", "configmaps", "shop", "prices").asked`:                           `"configmaps shop/prices"`,
		`resource.get(resource.ToGVR("apps/v1", "Deployment"), "shop", "till").asked`:        `"deployments.apps shop/till"`,
		`dyn(resource.Get("v1", "configmaps", "shop", "absent")) == null`:                    `true`,
		`resource.List("v1", "pods", "", {"app": "till"}).items[0].asked`:                    `"pods  app=till"`,
		`resource.Post("batch/v1", "jobs", "shop", {"a": 1}).asked`:                          `"POST /apis/batch/v1/namespaces/shop/jobs {\"a\":1}"`,
		`http.Client("pem").Post("https://shop.example", {"a": 1}, {"X-Till": "yes"}).asked`: `"POST map[X-Till:yes] {\"a\":1} pem"`,
		`http.get("https://shop.example/list")`:                                              `{"body":[],"statusCode":404}`,
		`globalContext.Get("prices", "names")`:                                               `"prices.names"`,
		`cel.bind(i, image.GetMetadata("till:2"), [i.config.asked, i.tag])`:                  `["config","2"]`,
	} {
		if got := answer(t, scopeBehind(t, ""), source); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestANamespacedPolicyStaysInItsNamespace(t *testing.T) {
	if got := answer(t, scopeBehind(t, "shop"), `resource.Get("v1", "configmaps", "prices").asked`); got != `"configmaps shop/prices"` {
		t.Errorf("got %s", got)
	}
	for _, source := range []string{
		`resource.Get("v1", "secrets", "../../kube-system/secrets/key")`,
		`resource.Get("v1", "pods/proxy", "till")`,
		`resource.List("v1", "nodes")`,
		`resource.Post("v1", "../../other/secrets", {"a": 1})`,
		`http.Get("https://shop.example")`,
		`globalContext.Get("prices")`,
	} {
		_, err := compile(t, cel.Options{Namespaced: true}, source, cel.WantAny).Eval(scopeBehind(t, "shop"))
		if !errors.Is(err, lookup.ErrOutsideNamespace) {
			t.Errorf("%s gave %v", source, err)
		}
	}
	if cel.Kyverno.NewCompiler(cel.Options{Namespaced: true}).Compile(nil, `resource.Get("v1", "secrets", "other", "key")`, cel.WantAny) != nil {
		t.Error("a namespaced policy may name a namespace")
	}
}

func TestAMissingSourceIsAnError(t *testing.T) {
	for _, source := range []string{`resource.List("v1", "pods", "")`, `http.Get("https://shop.example")`, `globalContext.Get("a")`, `image.GetMetadata("a")`} {
		if _, err := compile(t, cel.Options{}, source, cel.WantAny).Eval(newScope(t)); !errors.Is(err, lookup.ErrUnavailable) {
			t.Errorf("%s gave %v", source, err)
		}
	}
}

type sentBy string

func (s sentBy) Namespace() (*value.Value, error) { return nil, nil }

func (s sentBy) ShowsNull(string, []string) bool { return false }

func (s sentBy) Request() *value.Value {
	return value.Map().WithAt([]string{"userInfo", "username"}, value.String(string(s))).With("operation", value.String(string(kube.Create)))
}

func TestAuthorizer(t *testing.T) {
	expression := cel.Kubernetes.NewCompiler(cel.Options{}).Compile(nil, `!authorizer.requestResource.check("get").allowed()`, cel.WantBool)
	for user, want := range map[sentBy]bool{"owner": false, "guest": true} {
		scope := scopeBehind(t, "")
		scope.Request = user
		if got, err := expression.Bool(scope); got != want || err != nil {
			t.Errorf("%s: got %v, %v", user, got, err)
		}
	}
	if got, err := expression.Bool(newScope(t)); got || !errors.Is(err, lookup.ErrUnavailable) {
		t.Errorf("without a cluster: got %v, %v", got, err)
	}
}
