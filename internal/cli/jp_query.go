package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/lang/jmespath"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

type jpQuery struct {
	input             string
	files             []string
	compact, unquoted bool
}

func newJPQueryCommand() *cobra.Command {
	var query jpQuery
	command := &cobra.Command{
		Use:   "query [-i INPUT] [-q FILE | EXPRESSION]...",
		Short: "Evaluate expressions on a YAML or JSON document",
		Long: "Evaluate expressions on a YAML or JSON document.\n\n" +
			"Whichever is not given, the document or the expression, is read from standard input.",
		Example: "  usher jp query -i pod.yaml 'spec.containers[].image'\n" +
			"  kubectl get pod till -o json | usher jp query -u 'to_upper(metadata.name)'",
		RunE: query.run,
	}
	flags := command.Flags()
	flags.StringVarP(&query.input, "input", "i", "", "read the document from this file")
	flags.StringSliceVarP(&query.files, "query", "q", nil, "read an expression from this file")
	flags.BoolVarP(&query.compact, "compact", "c", false, "print JSON on one line")
	flags.BoolVarP(&query.unquoted, "unquoted", "u", false, "print a string without quotes")
	return command
}

// run prints nothing unless every expression has an answer.
func (q *jpQuery) run(command *cobra.Command, args []string) error {
	input := cmp.Or(q.input, "-")
	if input == "-" && (len(args)+len(q.files) == 0 || slices.Contains(q.files, "-")) {
		return errors.New("give an expression, or a document with --input: only one can come from standard input")
	}
	expressions, err := q.compile(command, args)
	if err != nil {
		return err
	}
	text, name, err := readJPFile(command, input, "a document")
	if err != nil {
		return err
	}
	document, err := manifest.ParseOne(name, text)
	if err != nil {
		return err
	}
	ctx := command.Context()
	var out bytes.Buffer
	for _, expression := range expressions {
		env := &jmespath.Env{
			Budget:  budget.New(ctx, budget.Default()),
			Resolve: func(host string) ([]netip.Addr, error) { return net.DefaultResolver.LookupNetIP(ctx, "ip", host) },
		}
		if err := q.answer(&out, env, expression, document); err != nil {
			return fmt.Errorf("evaluating %s: %w", expression, err)
		}
	}
	return printJP(command, out.String())
}

func (q *jpQuery) compile(command *cobra.Command, args []string) ([]*jmespath.Expression, error) {
	written, err := readExpressions(command, args, q.files)
	if err != nil {
		return nil, err
	}
	compiled := make([]*jmespath.Expression, len(written))
	for i, expression := range written {
		if compiled[i], err = jmespath.Compile(expression.text); err != nil {
			return nil, expression.invalid(err)
		}
	}
	return compiled, nil
}

func (q *jpQuery) answer(out *bytes.Buffer, env *jmespath.Env, expression *jmespath.Expression, document *value.Value) error {
	found, err := expression.Search(env, document)
	if err != nil {
		return err
	}
	text, err := env.Stringify(found)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "#", expression)
	switch {
	case found.Kind() == value.KindString && !q.unquoted:
		out.Write(found.AppendSortedJSON(nil))
	case found.Kind() == value.KindString || q.compact:
		out.WriteString(text)
	default:
		err = json.Indent(out, []byte(text), "", "  ")
	}
	out.WriteByte('\n')
	return err
}
