package registry

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Fault handles a request in the registry's place, or passes it on.
type Fault func(w http.ResponseWriter, r *http.Request, registry http.Handler)

// Front stands before a registry, to count its requests and make it misbehave.
type Front struct {
	Registry
	behind   string
	requests atomic.Int64
	fault    atomic.Pointer[Fault]
}

// Front serves the same images on another port.
func (r *Registry) Front(t testing.TB) *Front {
	front := &Front{Registry: *r, behind: r.Host}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.Host})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		front.requests.Add(1)
		if fault := front.fault.Load(); fault != nil && *fault != nil {
			(*fault)(w, request, proxy)
			return
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	front.Host = server.Listener.Addr().String()
	return front
}

// Of is an image of the registry behind, as the front serves it.
func (f *Front) Of(image Pushed) Pushed {
	image.Repository = f.Host + strings.TrimPrefix(image.Repository, f.behind)
	return image
}

// Requests counts the requests so far.
func (f *Front) Requests() int { return int(f.requests.Load()) }

// Set applies a fault from now on. Nil mends the registry.
func (f *Front) Set(fault Fault) { f.fault.Store(&fault) }

// Delay adds to the time of each reply.
func Delay(delay time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		select {
		case <-time.After(delay):
			registry.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// FaultBody is what Status answers with.
const FaultBody = "text-from-the-registry"

// Status answers with a status.
func Status(code int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { http.Error(w, FaultBody, code) }
}

// HangUp closes the connection without an answer.
func HangUp(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Endless sends a reply that never ends.
func Endless(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	chunk := []byte(strings.Repeat(" ", 64<<10))
	for r.Method != http.MethodHead && r.Context().Err() == nil {
		if _, err := w.Write(chunk); err != nil {
			return
		}
	}
}

// Under confines a fault to the paths that hold the given text.
func Under(text string, fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		if strings.Contains(r.URL.Path, text) {
			fault(w, r, registry)
			return
		}
		registry.ServeHTTP(w, r)
	}
}
