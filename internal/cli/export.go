package cli

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/report/export"
)

// withExports adds the formats that every command's findings can be written in.
func withExports(formats ...string) []string { return append(formats, export.Formats()...) }

// exporter is nil for a format that is the command's own.
func exporter(command *cobra.Command, format string) *export.Writer {
	return export.New(format, command.CommandPath(), currentVersion())
}
