package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/manifest"
)

// fetchTimeout bounds the download of one file.
const fetchTimeout = time.Minute

// newLoader reads files, folders, the command's stdin, URLs, built-in policies, charts, overlays and repositories.
func newLoader(command *cobra.Command) *manifest.Loader {
	return &manifest.Loader{
		Stdin:     command.InOrStdin(),
		Open:      func(address string) (io.ReadCloser, error) { return fetch(command.Context(), address) },
		Providers: providersOf(command),
	}
}

func fetch(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: fetchTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	return response.Body, nil
}

func printFaults(out io.Writer, label string, err error) {
	for _, fault := range diag.Errors(err) {
		fmt.Fprintln(out, label+":", diag.Printable(fault.Error()))
	}
}
