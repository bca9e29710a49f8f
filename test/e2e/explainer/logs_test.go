//go:build e2e

package explainer_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
)

// There are no nodes, so the API server fetches the log from a kubelet that has nothing else to say.
func TestTheLastLogIsRead(t *testing.T) {
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/containerLogs/crashing/till/app" && r.URL.Query().Get("previous") == "true" {
			fmt.Fprintln(w, "chown: changing ownership of '/data': Operation not permitted")
		}
	}))
	defer kubelet.Close()
	create(t, fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: crashing}}
---
{apiVersion: v1, kind: Node, metadata: {name: only}, status: {addresses: [{type: InternalIP, address: 127.0.0.1}], daemonEndpoints: {kubeletEndpoint: {Port: %d}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: till, namespace: crashing},
  spec: {nodeName: only, containers: [{name: app, image: registry.example/shop/opaque, securityContext: {capabilities: {drop: [ALL]}}}]}}`,
		netip.MustParseAddrPort(kubelet.Listener.Addr().String()).Port()))
	usher(t, plane.Session, "", "explain --cluster pod/till -n crashing --platform kubernetes-1.33").expect(t, 1, "CHOWN", "log of till/app")
}
