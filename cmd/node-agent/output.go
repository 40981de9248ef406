package main

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
)

// printable is a result that can be printed as text as well as JSON.
type printable interface {
	Print(*terminal.Page)
}

// outputFormat is the --output of the commands that print a report.
type outputFormat string

func (o *outputFormat) addFlag(cmd *cobra.Command) {
	*o = "text"
	choiceVar(cmd, o, "output", "o", "form of the result", "text", "json")
}

func (o outputFormat) print(cmd *cobra.Command, result printable) error {
	if o == "json" {
		return writeJSON(cmd.OutOrStdout(), result)
	}
	var page terminal.Page
	result.Print(&page)
	_, err := page.WriteTo(cmd.OutOrStdout())
	return err
}

// writeJSON writes a result as --output json prints it.
func writeJSON(w io.Writer, result any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
