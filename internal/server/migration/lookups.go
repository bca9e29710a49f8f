package migration

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/usher/usher/internal/api/celpolicy"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/internal/value"
)

// celCall finds a use of the http or globalContext library, with its first argument if that starts with a literal.
var celCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(http|globalContext)\s*\.\s*(?:[Cc]lient\([^)]*\)\s*\.\s*)?(?:[Gg]et|[Pp]ost|[Cc]lient)\(\s*(?:["']([^"']*))?`)
})

// walk finds what a policy asks of the outside world, wherever its context entries are nested.
func (p *Preflight) walk(document *value.Value, path diag.Path, node *value.Value) {
	for i, item := range node.Items() {
		p.walk(document, path.Index(i), item)
	}
	for _, field := range node.Fields() {
		p.checkField(document, path.Key(field.Key), field)
		p.walk(document, path.Key(field.Key), field.Value)
	}
}

func (p *Preflight) checkField(document *value.Value, path diag.Path, field value.Field) {
	namespace := kube.RefOf(document).Namespace
	foreign := func(other string) bool {
		return namespace != "" && other != namespace && !strings.Contains(other, "{{")
	}
	switch node := field.Value; field.Key {
	case "apiCall":
		if service := node.Get("service"); service != nil {
			p.checkService(document, path.Key("service"), service)
		} else if query, _, err := lookup.ParseAPIPath(node.Get("urlPath").Text()); err == nil && foreign(query.Namespace) {
			p.outside(document, path, "the API outside its namespace")
		}
	case "configMap":
		if other := node.Get("namespace").Text(); other != "" && foreign(other) {
			p.outside(document, path, "a ConfigMap in "+other)
		}
	case "globalReference":
		p.outside(document, path, "the global context")
	case "validatingAdmissionPolicy", "mutatingAdmissionPolicy", "cel":
		if node.Get("enabled").Bool() || node.Get("generate").Bool() {
			p.differ(NotDerived, document, path, "usher enforces it in its webhook, and derives no admission policy; delete the one that Kyverno derived")
		}
	case "expression", "messageExpression", "valueExpression":
		if kube.KindOf(document).Group == celpolicy.Group {
			p.checkExpression(document, path, node.Text())
		}
	}
}

func (p *Preflight) checkExpression(document *value.Value, path diag.Path, expression string) {
	for _, call := range celCall().FindAllStringSubmatch(expression, -1) {
		if call[1] == "http" {
			p.checkURL(document, path, call[2])
		} else {
			p.outside(document, path, "the global context")
		}
	}
}

func (p *Preflight) outside(document *value.Value, path diag.Path, what string) {
	if kube.RefOf(document).Namespace != "" {
		p.differ(OutsideNamespace, document, path, "a namespaced policy cannot use %s; make it cluster-wide", what)
	}
}

func (p *Preflight) checkService(document *value.Value, path diag.Path, service *value.Value) {
	p.checkURL(document, path.Key("url"), service.Get("url").Text())
	if !slices.ContainsFunc(service.Get("headers").Items(), func(header *value.Value) bool { return strings.EqualFold(header.Get("key").Text(), "Authorization") }) {
		p.differ(ServiceToken, document, path, "usher sends no token of its own; if the service wants one, add an Authorization header")
	}
}

func (p *Preflight) checkURL(document *value.Value, path diag.Path, text string) {
	if kube.RefOf(document).Namespace != "" {
		p.outside(document, path, "HTTP")
		return
	}
	literal, _, computed := strings.Cut(text, "{{")
	target, err := url.Parse(literal)
	switch {
	case err != nil || target.Host == "" || computed && target.Path == "" && !strings.Contains(literal, "?"):
		p.differ(HTTPHost, document, path, "the host of this call is computed; make sure that allowHTTP covers it")
	case p.AllowHTTP.CheckURL(target) != nil:
		p.differ(HTTPHost, document, path, "the call would fail until allowHTTP lists %s", target.Host)
		p.suggest("allowHTTP", target.Host)
	}
}
