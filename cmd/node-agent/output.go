package main

import (
	"encoding/json"
	"errors"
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
	page := terminal.Page{Colour: terminal.TakesColour(cmd.OutOrStdout())}
	result.Print(&page)
	_, err := page.WriteTo(cmd.OutOrStdout())
	return err
}

// oneLine makes an error that may hold text from the cluster safe to print.
func oneLine(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(terminal.Escape(err.Error()))
}

// writeJSON writes a result as --output json prints it.
func writeJSON(w io.Writer, result any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
