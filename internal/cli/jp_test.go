package cli

import (
	"os"
	"strings"
	"testing"
)

func TestJP(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"pod.yaml":   "metadata: {name: till, labels: {tier: web, app: till}}\n",
		"name.jp":    "\ufeffmetadata\r\n.name",
		"broken.jp":  "metadata\n.[",
		"broken.yml": "a: 1\nb: [",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct{ args, stdin, stdout, stderr string }{
		{args: "query -i pod.yaml metadata.labels", stdout: "# metadata.labels\n{\n  \"app\": \"till\",\n  \"tier\": \"web\"\n}\n"},
		{args: "query -c a a[0]", stdin: `{"a": ["x", 1]}`, stdout: "# a\n[\"x\",1]\n# a[0]\n\"x\"\n"},
		{args: "query -ui pod.yaml -q name.jp", stdout: "# metadata\n.name\ntill\n"},
		{args: "query -i pod.yaml", stdin: "length(@)", stdout: "# length(@)\n1\n"},
		{args: "query -i pod.yaml metadata spec", stderr: `evaluating spec: Unknown key "spec" in path`},
		{args: "query -i pod.yaml -q broken.jp", stderr: "broken.jp:2: invalid JMESPath"},
		{args: "query -i broken.yml a", stderr: "broken.yml:2"},
		{args: "query -i gone.yaml a", stderr: "gone.yaml"},
		{args: "query", stderr: "only one can come from standard input"},
		{args: "parse a[0]", stdout: "# a[0]\nASTIndexExpression {\n  children: {\n    ASTField {\n      value: \"a\"\n    }\n    ASTIndex {\n      value: 0\n    }\n}\n\n"},
		{args: "parse", stdin: "a.", stderr: "stdin:1: invalid JMESPath"},
		{args: "function to_upper", stdout: "Name: to_upper\n  Signature: to_upper(string) string\n  Note:      the string in upper case\n\n"},
		{args: "function to_uper", stderr: `did you mean "to_upper"?`},
	} {
		var stdout, stderr strings.Builder
		code := Run(t.Context(), strings.Fields("jp "+test.args), strings.NewReader(test.stdin), &stdout, &stderr)
		wantCode := 0
		if test.stderr != "" {
			wantCode = int(exitUnable)
		}
		if code != wantCode || stdout.String() != test.stdout || !strings.Contains(stderr.String(), test.stderr) {
			t.Errorf("jp %s: exit %d\n%s%s", test.args, code, &stdout, &stderr)
		}
	}
}
