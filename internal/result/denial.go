package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/kube"
)

// The wording in this file is Kyverno's, since users' tooling reads it.

// isClassic tells a rule of kyverno.io from a CEL policy.
func isClassic(found *Result) bool { return strings.HasPrefix(found.Policy.APIVersion, "kyverno.io/") }

// Warning words a result as a warning to whoever sent the request.
func Warning(found *Result) string {
	if isClassic(found) {
		return fmt.Sprintf("policy %s.%s: %s", found.Policy.Name, found.Rule, found.Text())
	}
	return sentence(found)
}

func sentence(found *Result) string {
	verb := " failed: "
	if found.Outcome == Error {
		verb = " error: "
	}
	return "Policy " + found.Policy.Name + verb + found.Text()
}

// Denial words the results that refuse a request. It reorders them.
func Denial(request *kube.Request, refusals []*Result) string {
	var parts []string
	for _, found := range refusals {
		if !isClassic(found) {
			parts = append(parts, sentence(found))
		}
	}
	if classic := slices.DeleteFunc(refusals, func(found *Result) bool { return !isClassic(found) }); len(classic) > 0 {
		parts = append(parts, blocked(request, classic))
	}
	return strings.Join(parts, "; ")
}

// blocked lists each policy's rules and their messages, as YAML.
func blocked(request *kube.Request, refusals []*Result) string {
	slices.SortStableFunc(refusals, func(a, b *Result) int {
		return cmp.Or(strings.Compare(a.Policy.Name, b.Policy.Name), strings.Compare(a.Rule, b.Rule))
	})
	subject := kube.RefOf(request.Subject())
	text := append(make([]byte, 0, 1024), "\n\nresource "...)
	text = append(text, cmp.Or(subject.Kind, request.Kind.Kind)+"/"+request.Namespace+"/"+cmp.Or(subject.Name, request.Name)...)
	text = append(text, " was blocked due to the following policies \n\n"...)
	for i, found := range refusals {
		if i == 0 || refusals[i-1].Policy.Name != found.Policy.Name {
			text = append(append(text, found.Policy.Name...), ":\n"...)
		}
		text = append(append(append(text, "  "...), found.Rule...), ": "...)
		text = appendScalar(text, found.Text())
	}
	return string(text)
}

// appendScalar writes a message as the YAML library does. The usual ones, printable lines of prose,
// are written here, because the library takes longer than the whole evaluation.
func appendScalar(out []byte, message string) []byte {
	switch {
	case strings.ContainsFunc(message, func(r rune) bool { return r < ' ' || r > '~' }):
	case strings.Contains(message, ": "):
		return append(append(append(out, '\''), strings.ReplaceAll(message, "'", "''")...), "'\n"...)
	case isSentence(message):
		return append(append(out, message...), '\n')
	}
	encoded, err := yaml.Marshal(message)
	if err != nil {
		return fmt.Appendf(out, "%q\n", message)
	}
	return append(out, encoded...)
}

// isSentence is text that YAML cannot mistake for a comment, a key or another type.
func isSentence(text string) bool {
	return strings.Contains(text, " ") && unicode.IsLetter(rune(text[0])) && !strings.Contains(text, " #") && text == strings.TrimRight(text, " :")
}
