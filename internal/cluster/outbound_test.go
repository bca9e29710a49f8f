package cluster

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/internal/value"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func callOut(t *testing.T, request lookup.HTTPRequest, hosts ...string) (lookup.HTTPResponse, error) {
	outbound, err := NewOutbound(hosts)
	if err != nil {
		t.Fatal(err)
	}
	return outbound.Do(t.Context(), request)
}

func TestTheResolvedAddressIsCheckedWhenDialling(t *testing.T) {
	server := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the call got through") })
	byName := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	for _, hosts := range [][]string{nil, {"localhost"}, {"*"}} {
		if _, err := callOut(t, lookup.HTTPRequest{URL: byName}, hosts...); !errors.Is(err, ErrNotAllowed) {
			t.Errorf("%v: %v", hosts, err)
		}
	}
}

func TestARedirectLosesThePolicysHeaders(t *testing.T) {
	second := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%q", r.Header.Get("X-Key")+r.Referer()) })
	first := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, second.URL, http.StatusFound) })
	request := lookup.HTTPRequest{URL: first.URL + "?key=private", Headers: map[string]string{"X-Key": "private"}}
	if reply, err := callOut(t, request, "127.0.0.1"); err != nil || reply.Body.String() != `""` {
		t.Errorf("got %v, %v", reply.Body, err)
	}
	if _, err := callOut(t, request, first.Listener.Addr().String()); !errors.Is(err, ErrNotAllowed) || strings.Contains(err.Error(), "private") {
		t.Errorf("got %v", err)
	}
}

func TestABrokenReplyIsNotQuoted(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(connection, "private words\r\n\r\n")
			connection.Close()
		}
	})
	if _, err := callOut(t, lookup.HTTPRequest{URL: server.URL}, "127.0.0.1"); err == nil || strings.Contains(err.Error(), "private") || strings.Contains(err.Error(), "words") {
		t.Errorf("got %v", err)
	}
}

func TestAPostOverTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.Copy(w, r.Body)
	}))
	defer server.Close()
	request := lookup.HTTPRequest{Method: http.MethodPost, URL: server.URL, Body: value.Strings("a")}
	if _, err := callOut(t, request, "127.0.0.1"); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("without the CA: %v", err)
	}
	request.CABundle = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	if reply, err := callOut(t, request, "127.0.0.1"); err != nil || reply.Status != http.StatusTeapot || reply.Body.String() != `["a"]` {
		t.Errorf("got %v, %v", reply, err)
	}
}
