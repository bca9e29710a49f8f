package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"k8s.io/utils/lru"

	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/internal/value"
)

const (
	mostRedirects   = 5
	mostTrustStores = 32
	outboundTimeout = 30 * time.Second
)

// Outbound makes the HTTP calls that policies ask for. It has no credentials of its own and uses no
// proxy, which would hide the address that is dialled.
type Outbound struct {
	allowed AllowList
	clients *lru.Cache // by CA bundle
}

var _ lookup.HTTP = (*Outbound)(nil)

// NewOutbound allows calls to the given hosts, as ParseAllowList reads them. With none, every call is refused.
func NewOutbound(hosts []string) (*Outbound, error) {
	allowed, err := ParseAllowList(hosts)
	if err != nil {
		return nil, err
	}
	return &Outbound{allowed: allowed, clients: lru.New(mostTrustStores)}, nil
}

// Do makes one call. Its errors hold neither the URL's query nor anything that the service sent.
func (o *Outbound) Do(ctx context.Context, call lookup.HTTPRequest) (lookup.HTTPResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, outboundTimeout)
	defer cancel()
	var body io.Reader
	if call.Body != nil {
		body = bytes.NewReader(call.Body.AppendJSON(nil))
	}
	sent, err := http.NewRequestWithContext(ctx, call.Method, call.URL, body)
	if err != nil {
		return lookup.HTTPResponse{}, errors.New("the URL or method of the service call is not valid")
	}
	if err := o.allowed.CheckURL(sent.URL); err != nil {
		return lookup.HTTPResponse{}, err
	}
	if body != nil {
		sent.Header.Set("Content-Type", "application/json")
	}
	for name, text := range call.Headers {
		sent.Header.Set(name, text)
	}
	client, err := o.client(call.CABundle)
	if err != nil {
		return lookup.HTTPResponse{}, err
	}
	reply, err := client.Do(sent)
	if err != nil {
		return lookup.HTTPResponse{}, callFailure(ctx, sent.URL, err)
	}
	defer reply.Body.Close()
	text, err := readCapped(reply.Body)
	if err != nil {
		return lookup.HTTPResponse{}, callFailure(ctx, sent.URL, err)
	}
	response := lookup.HTTPResponse{Status: reply.StatusCode}
	if parsed, err := value.ParseJSON(text); err == nil {
		response.Body = parsed
	}
	return response, nil
}

// callFailure keeps only causes of known kinds, since net/http quotes a reply that it cannot parse.
func callFailure(ctx context.Context, target *url.URL, err error) error {
	cause := errors.New("the reply is not valid HTTP, or the connection broke")
	if refused, is := errors.AsType[*notAllowed](err); is {
		cause = refused
	} else if network, is := errors.AsType[*net.OpError](err); is {
		cause = network
	} else if untrusted, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		cause = untrusted
	}
	for _, known := range []error{ErrTooLarge, errTooManyRedirects, ctx.Err()} {
		if known != nil && errors.Is(err, known) {
			cause = known
		}
	}
	return fmt.Errorf("the call to %s failed: %w", target.Host, cause)
}

var errTooManyRedirects = errors.New("too many redirects")

func (o *Outbound) client(caBundle string) (*http.Client, error) {
	cached, _ := o.clients.Get(caBundle)
	if client, found := cached.(*http.Client); found {
		return client, nil
	}
	security := &tls.Config{MinVersion: tls.VersionTLS12}
	if caBundle != "" {
		security.RootCAs = x509.NewCertPool()
		if !security.RootCAs.AppendCertsFromPEM([]byte(caBundle)) {
			return nil, errors.New("the caBundle holds no PEM certificate")
		}
	}
	client := &http.Client{
		Transport: &http.Transport{
			DialContext: o.dial, TLSClientConfig: security, ForceAttemptHTTP2: true,
			MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 64 << 10,
		},
		CheckRedirect: o.checkRedirect,
	}
	o.clients.Add(caBundle, client)
	return client, nil
}

func (o *Outbound) checkRedirect(next *http.Request, before []*http.Request) error {
	if len(before) > mostRedirects {
		return errTooManyRedirects
	}
	// A policy's headers hold its credentials, under any name, for the origin that it named.
	if first := before[0].URL; next.URL.Scheme != first.Scheme || !strings.EqualFold(next.URL.Host, first.Host) {
		next.Header = http.Header{"Content-Type": next.Header["Content-Type"]}
	}
	return o.allowed.CheckURL(next.URL)
}

// dial judges the address that the name resolved to, just before each connection is made.
func (o *Outbound) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return o.allowed.CheckAddress(host, address)
	}}
	return dialer.DialContext(ctx, network, hostPort)
}
