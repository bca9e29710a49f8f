package migration

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

func TestLookupsThatWouldDiffer(t *testing.T) {
	const tenant, cel = "metadata: {namespace: shop}, ", "apiVersion: policies.kyverno.io/v1, "
	for document, want := range map[string]string{
		`spec: {apiCall: {service: {url: "https://a.test/{{x}}"}}}`:                                 "http-host service-token a.test",
		`spec: {apiCall: {service: {url: "https://{{x}}/a", headers: [{key: authorization}]}}}`:     "http-host",
		cel + `spec: {variables: [{expression: "http.Client(ca).Post('http://b.test:81/x', {})"}]}`: "http-host b.test:81",
		cel + `spec: {variables: [{expression: "http.get(variables.url)"}]}`:                        "http-host",
		cel + tenant + `spec: {variables: [{expression: "globalContext.Get('a', '')"}]}`:            "outside-namespace",
		cel + `spec: {autogen: {validatingAdmissionPolicy: {enabled: true}}}`:                       "not-derived",
		tenant + `spec: {foreach: [{context: [{configMap: {name: a, namespace: other}}]}]}`:         "outside-namespace",
		tenant + `spec: {apiCall: {urlPath: /api/v1/nodes}}`:                                        "outside-namespace",
		tenant + `spec: {apiCall: {urlPath: /api/v1/namespaces/shop/pods}}`:                         "",
		`spec: {apiCall: {urlPath: /api/v1/nodes}, globalReference: {name: a}}`:                     "",
	} {
		parsed, err := manifest.ParseOne("", "{"+document+"}")
		if err != nil {
			t.Fatal(err)
		}
		preflight := Preflight{report: Report{Values: map[string][]string{}}}
		preflight.walk(parsed, nil, parsed)
		var got []string
		for _, difference := range preflight.report.Differences {
			got = append(got, difference.ID)
		}
		if got := strings.Join(append(got, preflight.report.Values["allowHTTP"]...), " "); got != want {
			t.Errorf("%s: got %q, want %q", document, got, want)
		}
	}
}

func TestARecordLosesOnlyTheNamedDefinitions(t *testing.T) {
	const (
		ours  = "---\n# Source: a\nkind: CustomResourceDefinition\nmetadata: {name: ours}"
		other = "kind: CustomResourceDefinition\nmetadata: {name: theirs}\n---\nkind: ConfigMap\nmetadata: {name: ours}\ndata:\n  text: |\n    ---\n"
	)
	packed, err := pack(value.Map().With("manifest", value.String(ours+"\n---\n"+other)))
	if err != nil {
		t.Fatal(err)
	}
	record, err := unpack(packed)
	if err != nil {
		t.Fatal(err)
	}
	if rest, removed, err := without(record.Get("manifest").Text(), map[string]bool{"ours": true}); rest != other || removed != 1 || err != nil {
		t.Errorf("got %q, %d, %v", rest, removed, err)
	}
}
