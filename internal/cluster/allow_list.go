package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// ErrNotAllowed is wrapped when a policy calls a host or address that the operator has not allowed.
var ErrNotAllowed = errors.New("not allowed")

type notAllowed struct{ what, remedy string }

func (n *notAllowed) Error() string { return n.what + " is not allowed; " + n.remedy }
func (n *notAllowed) Unwrap() error { return ErrNotAllowed }

// AllowList is where policies may send HTTP requests.
type AllowList []allowedHost

// allowedHost is a name or a range of addresses, on one port or all.
type allowedHost struct {
	name      string // "*" and "*.suffix" are wildcards
	addresses netip.Prefix
	port      string
}

// ParseAllowList reads entries such as "opa.tools.svc", "*.example.com:443", "10.0.0.7:8080" and "10.96.0.0/16".
func ParseAllowList(entries []string) (AllowList, error) {
	var list AllowList
	for _, entry := range entries {
		allowed, valid := parseAllowedHost(entry)
		if !valid {
			return nil, fmt.Errorf("%q is not HOST, *.DOMAIN or an IP address, with an optional :PORT, nor a CIDR range", entry)
		}
		list = append(list, allowed)
	}
	return list, nil
}

func parseAllowedHost(entry string) (allowed allowedHost, valid bool) {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		return allowedHost{addresses: prefix}, true
	}
	if host, port, err := net.SplitHostPort(entry); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return allowed, false
		}
		entry, allowed.port = host, strconv.FormatUint(number, 10)
	}
	if address, err := netip.ParseAddr(entry); err == nil {
		allowed.addresses = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		return allowed, true
	}
	allowed.name = canonicalHost(entry)
	return allowed, entry == "*" || len(validation.IsDNS1123Subdomain(strings.TrimPrefix(allowed.name, "*."))) == 0
}

func canonicalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func (l AllowList) hasName(host, port string) bool {
	host = canonicalHost(host)
	return slices.ContainsFunc(l, func(allowed allowedHost) bool {
		suffix, wild := strings.CutPrefix(allowed.name, "*")
		return allowed.name != "" && cmp.Or(allowed.port, port) == port && (host == allowed.name || wild && strings.HasSuffix(host, suffix))
	})
}

func (l AllowList) hasAddress(address netip.Addr, port string) bool {
	return slices.ContainsFunc(l, func(allowed allowedHost) bool {
		return cmp.Or(allowed.port, port) == port && allowed.addresses.Contains(address.Unmap())
	})
}

// CheckURL judges a URL before its host is resolved.
func (l AllowList) CheckURL(target *url.URL) error {
	var port string
	switch target.Scheme {
	case "http":
		port = cmp.Or(target.Port(), "80")
	case "https":
		port = cmp.Or(target.Port(), "443")
	default:
		return &notAllowed{fmt.Sprintf("the scheme %q", target.Scheme), "use http or https"}
	}
	address, _ := netip.ParseAddr(target.Hostname()) // a name gives the zero address, which no range holds
	if l.hasName(target.Hostname(), port) || l.hasAddress(address, port) {
		return nil
	}
	return &notAllowed{"the host " + target.Host, "the operator can allow it with --allow-http"}
}

// CheckAddress judges the address that a host resolved to. Whoever controls a name can point it
// anywhere, so the node's own addresses and the clouds' metadata services must be listed as addresses.
func (l AllowList) CheckAddress(host string, resolved netip.AddrPort) error {
	address, port := resolved.Addr().Unmap(), strconv.Itoa(int(resolved.Port()))
	if l.hasAddress(address, port) || l.hasName(host, port) && !isSensitive(address) {
		return nil
	}
	return &notAllowed{"the address " + address.String(), "the operator can allow the address itself with --allow-http"}
}

func isSensitive(address netip.Addr) bool {
	if !address.IsGlobalUnicast() { // loopback, link-local, multicast, unspecified
		return true
	}
	// The metadata services outside the link-local range, and the ranges that embed an IPv4 address.
	return slices.ContainsFunc([]string{
		"0.0.0.0/8", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32",
		"fd00:ec2::/32", "fd20:ce::254/128", "::/96", "64:ff9b::/96", "64:ff9b:1::/48", "2002::/16",
	}, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address.WithZone("")) })
}
