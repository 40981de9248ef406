package main

import (
	"flag"
	"io"
	"log/slog"
	"strconv"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
)

type logFormat string

const (
	logText logFormat = "text"
	logJSON logFormat = "json"
)

type logOptions struct {
	verbosity uint8
	format    logFormat
}

func (o *logOptions) addFlags(flags *pflag.FlagSet) {
	o.format = logText
	flags.Uint8VarP(&o.verbosity, "v", "v", 0, "log level: 0 logs changes, 2 also syncs that change nothing")
	flags.Var(newChoice(&o.format, logText, logJSON), "log-format", "form of the log on standard error")
}

// install makes the chosen logger klog's default, which klog.FromContext falls back to.
func (o *logOptions) install(w io.Writer) {
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(w), textlogger.Verbosity(int(o.verbosity))))
	if o.format == logJSON {
		logger = logr.FromSlogHandler(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: -slog.Level(o.verbosity)}))
	}
	klog.SetLoggerWithOptions(logger, klog.ContextualLogger(true))

	// Parts of client-go still check klog's global level, which can be set only through klog's flag.
	var klogFlags flag.FlagSet
	klog.InitFlags(&klogFlags)
	cobra.CheckErr(klogFlags.Set("v", strconv.Itoa(int(o.verbosity))))
}
