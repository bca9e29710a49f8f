package report

import (
	"bufio"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/result"
)

// Table writes one row a result. It holds them until the end, to align the columns.
type Table struct {
	Messages bool
	rows     [][]string
}

// Prepare renders one object's rows.
func (t *Table) Prepare(judged *result.Judgement) func(*bufio.Writer) {
	var rows [][]string
	for i := range judged.Results {
		answer := &judged.Results[i]
		row := []string{answer.Policy.Key(), answer.Rule, Subject(judged.Ref), answer.Outcome.String()}
		if t.Messages {
			row = append(row, answer.Text())
		}
		rows = append(rows, row)
	}
	return func(*bufio.Writer) { t.rows = append(t.rows, rows...) }
}

// Finish writes the table and the summary.
func (t *Table) Finish(out *bufio.Writer, summary *Summary) error {
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	heading := "ID\tPOLICY\tRULE\tRESOURCE\tRESULT"
	if t.Messages {
		heading += "\tMESSAGE"
	}
	fmt.Fprintln(columns, heading)
	for i, row := range t.rows {
		fmt.Fprint(columns, i+1)
		for _, cell := range row {
			fmt.Fprint(columns, "\t", strings.ReplaceAll(diag.OneLine(cell), "\t", " "))
		}
		fmt.Fprintln(columns)
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	return Text{}.Finish(out, summary)
}
