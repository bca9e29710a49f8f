package lookup

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/usher/usher/internal/api"
	"github.com/usher/usher/internal/kube"
)

func TestGateKeepsCallsInsideTheNamespace(t *testing.T) {
	sources := Gate("shop").Confine(Sources{Cluster: NewObjects()})
	for apiPath, allowed := range map[string]bool{
		"/api/v1/namespaces/shop/pods":                          true,
		"/apis/apps/v1/namespaces/shop/deployments?limit=1":     true,
		"/api/v1/namespaces/vault/secrets":                      false,
		"/api/v1/secrets":                                       false,
		"/api/v1/secrets?x=/namespaces/shop/":                   false,
		"/api/v1/namespaces/shop/../vault/secrets":              false,
		"/api/v1/namespaces/shop/%2e%2e/vault/secrets":          false,
		"/api/v1/namespaces/shop/pods/a%2F..%2F..%2F..%2Fvault": false,
		"//other.test/api/v1/namespaces/shop/pods":              false,
		"/api/v1/namespaces/shop/services/a/proxy":              false,
		"/api/v1/namespaces/shop/services/a/proxy/admin":        false,
		"/api/v1/nodes/a/proxy/namespaces/shop/pods":            false,
		"/api/v1/namespaces/shop/nodes":                         false,
		"/version":                                              false,
	} {
		_, err := sources.Call(t.Context(), &api.APICall{URLPath: apiPath})
		if errors.Is(err, ErrOutsideNamespace) == allowed {
			t.Errorf("%s: got %v, want allowed=%t", apiPath, err, allowed)
		}
	}
}

func TestGateRefusesEveryOtherSource(t *testing.T) {
	ctx, gate := t.Context(), Gate("shop")
	sources := gate.Confine(Sources{Cluster: NewObjects()})
	secrets := schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	_, get := sources.Cluster.Get(ctx, Query{Resource: secrets, Namespace: "vault", Name: "a"})
	_, climb := sources.Cluster.Get(ctx, Query{Resource: secrets, Namespace: "shop", Name: "../../vault/secrets/a"})
	_, list := sources.Cluster.List(ctx, Query{Resource: secrets})
	_, service := sources.HTTP.Do(ctx, HTTPRequest{})
	_, host := sources.DNS.LookupNetIP(ctx, "ip", "localhost")
	_, global := sources.Globals.Get(ctx, "a", "")
	_, secret := gate.Secret("vault/pull")
	write := gate.Write(ctx, nil, kube.Ref{APIVersion: "v1", Kind: "Node", Namespace: "shop"})
	for i, err := range []error{get, climb, list, service, host, global, secret, write} {
		if !errors.Is(err, ErrOutsideNamespace) {
			t.Errorf("request %d got through: %v", i, err)
		}
	}
}

// FuzzAPIPath holds that the API server places in the namespace whatever the gate lets through.
func FuzzAPIPath(f *testing.F) {
	f.Add("/api/v1/namespaces/shop/pods/a/status?x=1")
	f.Add("/apis/apps/v1/namespaces/shop/../vault/deployments")
	f.Add("api/v1/watch/namespaces/shop/services/a/proxy/")
	cluster := Gate("shop").Confine(Sources{Cluster: NewObjects()}).Cluster
	server := request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	f.Fuzz(func(t *testing.T, apiPath string) {
		if _, err := cluster.Call(t.Context(), APICall{Method: http.MethodGet, Path: apiPath}); errors.Is(err, ErrOutsideNamespace) {
			return
		}
		parsed, err := url.Parse(apiPath)
		if err != nil || parsed.Host != "" {
			t.Fatalf("%q got through", apiPath)
		}
		parsed.Path = path.Join("/", parsed.Path)
		if read, err := server.NewRequestInfo(&http.Request{Method: http.MethodGet, URL: parsed}); err != nil || read.Namespace != "shop" || read.Subresource == "proxy" {
			t.Errorf("%q got through, and is read as %+v, %v", apiPath, read, err)
		}
	})
}
