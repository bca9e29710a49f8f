package jmespath

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

const till = `
pod:
  metadata:
    name: till
    labels: {tier: web, app: till}
  spec:
    nodeName: null
    containers:
      - {name: app, image: "ghcr.io/shop/till:v2", ports: [{port: 80}, {port: 8443}]}
      - {name: proxy, image: envoy}
    initContainers:
      - {name: migrate, image: "ghcr.io/shop/migrate:v2"}
digits: [0, 1, 2, 3, 4]
`

type shopHosts struct{}

func (shopHosts) Addresses(host string) ([]netip.Addr, error) {
	if host == "db.shop.svc" {
		return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("203.0.113.9")}, nil
}

func tillEnv(t testing.TB) *Env {
	t.Helper()
	names, err := manifest.ParseOne("till.yaml", till)
	if err != nil {
		t.Fatal(err)
	}
	return &Env{
		Scope:  MapScope{names},
		Budget: budget.New(t.Context(), budget.Default()),
		Clock:  func() time.Time { return time.Date(2025, 3, 9, 12, 0, 0, 0, time.UTC) },
		Hosts:  shopHosts{},
	}
}

// compile lets tests write ~ for a backtick.
func compile(t testing.TB, text string) *Expression {
	t.Helper()
	expression, err := Compile(strings.ReplaceAll(text, "~", "`"))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return expression
}

// checkAnswers takes expressions with their JSON, or with "error: " and a part of the message.
func checkAnswers(t *testing.T, answers map[string]string) {
	t.Helper()
	for text, want := range answers {
		found, err := compile(t, text).Eval(tillEnv(t))
		if part, fails := strings.CutPrefix(want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%s = %v, %v; want %s", text, found, err, want)
			}
		} else if err != nil || found.String() != want {
			t.Errorf("%s = %v, %v; want %s", text, found, err, want)
		}
	}
}

func TestMissingKeys(t *testing.T) {
	const missing = `error: Unknown key "gone" in path`
	checkAnswers(t, map[string]string{
		`gone`:                       missing,
		`pod.gone.name`:              missing,
		`pod.gone[0]`:                missing,
		`pod && pod.gone`:            missing,
		`gone.spec[*]`:               missing,
		`pod.spec.nodeName.gone`:     `null`,
		`pod.metadata.name.gone`:     `null`,
		`digits.gone`:                `null`,
		`pod.gone && pod`:            `null`,
		`pod.gone | @`:               `null`,
		`pod | gone`:                 `null`,
		`pod.gone || 'else'`:         `"else"`,
		`pod.gone || pod.gone`:       `null`,
		`!(pod.gone)`:                `true`,
		`pod.gone == ~null~`:         `true`,
		`pod.gone[*]`:                `null`,
		`pod.gone[1:]`:               `null`,
		`pod.gone[]`:                 `null`,
		`pod.gone.*`:                 `null`,
		`pod.gone[?name]`:            `null`,
		`pod.spec.containers[].gone`: `[]`,
		`[gone, digits[1]]`:          `[null,1]`,
		`{a: gone}`:                  `{"a":null}`,
		`type(gone)`:                 `"null"`,
	})
}

func TestOperators(t *testing.T) {
	checkAnswers(t, map[string]string{
		`pod.spec.[containers, gone, initContainers][].name`: `["app","proxy","migrate"]`,
		`pod.spec.containers[].ports[?port > ~100~].port[]`:  `[8443]`,
		`pod.metadata.labels.*`:                              `["till","web"]`,
		`pod.metadata.labels.* | [].length(@)`:               `[4,3]`,
		`keys(@)`:                                            `["digits","pod"]`,
		`digits[?@ != ~1~]`:                                  `[0,2,3,4]`,
		`digits[?@ < ~2~]`:                                   `[0,1]`,
		`digits[::-2]`:                                       `[4,2,0]`,
		`digits[1::9223372036854775807]`:                     `[1]`,
		`digits[::-9223372036854775808]`:                     `[4]`,
		`digits[1] == ~1.0~`:                                 `true`,
		`'a' < 'b'`:                                          `null`,
		`'it\'s \d'`:                                         `"it's \\d"`,
		`{a: 'x', a: 'y'}`:                                   `{"a":"y"}`,
		`starts_with('ab' 'a',)`:                             `true`,
		`keys(digits)[]`:                                     `null`,
		`keys(digits)[?@]`:                                   `null`,
		`keys(digits)[*]`:                                    `error: Invalid type for: a list, expected: []jmespath.JpType{"object"}`,
		`length(gone) || 'else'`:                             `error: Invalid type for: <nil>`,
	})
}

func TestCompileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "expected an expression, found the end",
		"a.":                             "expected a key after the dot",
		"a[0":                            `expected "]"`,
		"a = b":                          `did you mean "=="?`,
		"labels.app-name":                "goes in double quotes\n    labels.app-name\n              ^",
		"a > 3":                          "a number goes in backticks",
		"a == `web`":                     "plain text goes in single quotes",
		"'open":                          "never closed",
		"a[::0]":                         "step cannot be 0",
		"lengt(a)":                       `unknown function: lengt; did you mean "length"?`,
		"split(a)":                       "split takes 2 arguments, not 1",
		"merge()":                        "one or more arguments",
		"time_now(a)":                    "takes 0 arguments",
		"sort_by(a, b)":                  "put & before it",
		"length(&a)":                     "& belongs only",
		"regex_match('(', a)":            "missing closing )",
		"random('')":                     "no pattern",
		"semver_compare(a, 'x')":         "semver_compare: ",
		strings.Repeat("(", 300):         "levels of nesting",
		strings.Repeat("a.", mostTokens): "parts",
	} {
		_, err := Compile(text)
		if _, typed := errors.AsType[*SyntaxError](err); !typed || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

// brokenScope fails to load anything but pod, with the one error that operators otherwise forgive.
type brokenScope struct{ Scope }

var errUnloaded = &MissingKeyError{Key: "in another expression"}

func (s brokenScope) Lookup(name string) (*value.Value, error) {
	if name == "pod" {
		return s.Scope.Lookup(name)
	}
	return nil, errUnloaded
}

func (brokenScope) Whole() (*value.Value, error) { return nil, errUnloaded }

func TestNoOperatorSwallowsAFailedLoad(t *testing.T) {
	env := tillEnv(t)
	env.Scope = brokenScope{env.Scope}
	for _, text := range []string{"x || pod", "!x", "x == pod", "x | a", "x[]", "x[*]", "x[?a]", "x.*", "*", "[x]", "{a: x}", "type(x)", "not_null(pod, x)"} {
		if found, err := compile(t, text).Eval(env); !errors.Is(err, errUnloaded) {
			t.Errorf("%s = %v, %v", text, found, err)
		}
	}
	for _, text := range []string{"pod || x", "@.pod", "@ | pod"} {
		if _, err := compile(t, text).Eval(env); err != nil {
			t.Errorf("%s loaded what it does not read: %v", text, err)
		}
	}
}

func TestGrowthEndsAtTheBudget(t *testing.T) {
	vast := "digits" + strings.Repeat(" | [@, @]", 60)
	for name, text := range map[string]string{
		"flattening":  "digits" + strings.Repeat(" | [@, @][]", 60),
		"printing":    "to_string(" + vast + ")[]",
		"comparing":   "((" + vast + ") == (" + vast + "))[?@]",
		"joining":     "'ab'" + strings.Repeat(" | join('', [@, @])", 60),
		"replacing":   "'ab'" + strings.Repeat(" | replace_all(@, '', @)", 9),
		"regexps":     "'ab'" + strings.Repeat(" | regex_replace_all('', @, @)", 9),
		"encoding":    "'ab'" + strings.Repeat(" | base64_encode(@)", 200),
		"random":      "random('((((((a+)+)+)+)+)+)+')",
		"huge regexp": "regex_match('" + strings.Repeat("a{1000}", 50) + "', '')",
	} {
		env := tillEnv(t)
		env.Budget.Reset(t.Context(), budget.Limits{Steps: 100_000, Bytes: 1 << 20, Time: time.Minute})
		if _, err := compile(t, text).Eval(env); !errors.Is(err, budget.ErrExceeded) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestResultsKeepTheirLines(t *testing.T) {
	for text, line := range map[string]int{
		"pod.spec.containers[?name == 'proxy'] | [0].image":   10,
		"sort_by(pod.spec.containers, &image)[1]":             9,
		"split(pod.spec.initContainers[0].image, ':') | [-1]": 12,
		"keys(pod.metadata)[0]":                               5,
	} {
		if found, err := compile(t, text).Eval(tillEnv(t)); err != nil || found.Position().Line != line {
			t.Errorf("%s is at %v, %v; want line %d", text, found.Position(), err, line)
		}
	}
}

func TestRootsAndFieldPath(t *testing.T) {
	for text, want := range map[string]struct{ roots, path []string }{
		`a."b.c".d`:                     {[]string{"a"}, []string{"a", "b.c", "d"}},
		`a.b[0]`:                        {roots: []string{"a"}},
		`a[?b].c | d`:                   {roots: []string{"a"}},
		`[a, {k: !b}] || map(&c, @.d)`:  {roots: []string{"a", "b", "d"}},
		`contains(a[].x, b.y) && a > c`: {roots: []string{"a", "b", "c"}},
	} {
		expression := compile(t, text)
		path, plain := expression.FieldPath()
		if roots := expression.Roots(); !slices.Equal(roots, want.roots) || !slices.Equal(path, want.path) || plain != (want.path != nil) {
			t.Errorf("%s: roots %q, path %q; want %q", text, roots, path, want)
		}
	}
}

func TestCommonExpressionsDoNotAllocate(t *testing.T) {
	env := tillEnv(t)
	for _, text := range []string{
		"pod.metadata.name", "pod.gone || ''", "length(pod.spec.containers[]) > ~1~",
		"contains(['till', 'shop'], pod.metadata.name)", "pattern_match('ghcr.io/*', pod.spec.containers[0].image)",
	} {
		expression := compile(t, text)
		if count := testing.AllocsPerRun(10, func() { _, _ = expression.Eval(env) }); count > 0 {
			t.Errorf("%s allocates %v times", text, count)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	for _, sample := range [][2]string{
		{"path", "pod.metadata.labels.app"},
		{"default", "pod.metadata.labels.gone || 'none'"},
		{"images", "pod.spec.[containers, initContainers, ephemeralContainers][].image"},
		{"filter", "length(pod.spec.containers[?starts_with(image, 'ghcr.io/')])"},
		{"regex", "regex_match('^[a-z]+$', pod.metadata.name)"},
	} {
		b.Run(sample[0], func(b *testing.B) {
			env, expression := tillEnv(b), compile(b, sample[1])
			b.ReportAllocs()
			for b.Loop() {
				env.Budget.Reset(b.Context(), budget.Default())
				if _, err := expression.Eval(env); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		compile(b, "length(request.object.spec.containers[?starts_with(image, 'ghcr.io/')])")
	}
}
