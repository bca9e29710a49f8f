package cli

import (
	"github.com/spf13/pflag"

	"github.com/usher/usher/internal/server"
)

func addBackgroundFlags(*pflag.FlagSet, *server.BackgroundOptions) {}
