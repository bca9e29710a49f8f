package cluster

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

func allowing(t *testing.T, entries string) AllowList {
	t.Helper()
	list, err := ParseAllowList(strings.Fields(entries))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestCheckURL(t *testing.T) {
	list := allowing(t, "opa.tools.svc *.example.com:443 10.96.0.0/16 192.0.2.7:8080 [2001:db8::1]:80")
	for text, allowed := range map[string]bool{
		"http://opa.tools.svc:8181/v1": true, "https://OPA.tools.svc./": true, "https://a.b.example.com": true,
		"http://10.96.3.4": true, "http://192.0.2.7:8080": true, "http://[2001:db8::1]/": true, "http://[::ffff:10.96.0.1]/": true,
		"http://a.example.com": false, "https://example.com": false, "https://badexample.com": false, "http://opa.tools.svc.evil.test": false,
		"http://opa.tools.svc@evil.test": false, "http://192.0.2.7": false, "ftp://opa.tools.svc": false, "http://10.97.0.1": false, "http:///x": false,
	} {
		target, err := url.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if err := list.CheckURL(target); (err == nil) != allowed || err != nil && !errors.Is(err, ErrNotAllowed) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestANameNeverAllowsASensitiveAddress(t *testing.T) {
	for text, byName := range map[string]bool{
		"10.0.0.1:80": true, "[2001:db8::1]:80": true,
		"127.0.0.1:80": false, "[::1]:80": false, "0.0.0.0:80": false, "169.254.169.254:80": false, "[::ffff:169.254.169.254]:80": false,
		"[fd00:ec2::254]:80": false, "100.100.100.200:80": false, "[64:ff9b::a9fe:a9fe]:80": false, "[fe80::1]:80": false,
	} {
		address := netip.MustParseAddrPort(text)
		if err := allowing(t, "*").CheckAddress("service.test", address); (err == nil) != byName {
			t.Errorf("%s by name: %v", text, err)
		}
		if err := allowing(t, text).CheckAddress("service.test", address); err != nil {
			t.Errorf("%s by address: %v", text, err)
		}
	}
}

func TestBadEntries(t *testing.T) {
	for _, entry := range []string{"", "https://example.com", "example.com/path", "a.*.com", "example.com:http", "10.0.0.0/33", "*example.com"} {
		if _, err := ParseAllowList([]string{entry}); err == nil {
			t.Errorf("%q is accepted", entry)
		}
	}
}

func FuzzAllowList(f *testing.F) {
	f.Add("*.example.com:443", "https://a.example.com")
	f.Fuzz(func(t *testing.T, entry, text string) {
		target, err := url.Parse(text)
		if err != nil {
			return
		}
		if AllowList(nil).CheckURL(target) == nil {
			t.Errorf("the empty list allows %q", text)
		}
		if list, err := ParseAllowList([]string{entry}); err == nil && list.CheckURL(target) == nil && !strings.HasPrefix(target.Scheme, "http") {
			t.Errorf("%q allows %q", entry, text)
		}
	})
}
