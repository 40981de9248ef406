package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
)

// A release sets these with -ldflags "-X main.version=… -X main.commit=… -X main.date=…".
var version, commit, date string

// build describes this binary.
type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Date     string `json:"date,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// thisBuild uses the values from -ldflags, or else those that the go command recorded in the binary.
func thisBuild() build {
	recorded := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded["version"] = info.Main.Version
		for _, s := range info.Settings {
			recorded[s.Key] = s.Value
		}
	}
	return build{
		Version:  cmp.Or(version, recorded["version"], "(devel)"),
		Commit:   cmp.Or(commit, recorded["vcs.revision"]),
		Date:     cmp.Or(date, recorded["vcs.time"]),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}

func (b build) Print(page *terminal.Page) {
	page.Line("node-agent %s (commit %s, %s, %s, %s)", b.Version, cmp.Or(b.Commit, "unknown"), cmp.Or(b.Date, "undated"), b.Go, b.Platform)
}

func newVersionCommand() *cobra.Command {
	var output outputFormat
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version and how it was built",
		Example: "  node-agent version --output json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return output.print(cmd, thisBuild())
		},
	}
	output.addFlag(cmd)
	return cmd
}
