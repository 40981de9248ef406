package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/cli/serving"
)

// serviceOptions are the flags of the commands that take one Service.
type serviceOptions struct {
	clusterOptions
	serviceNamespace string
}

func (o *serviceOptions) addServiceFlags(cmd *cobra.Command) {
	cmd.Flags().VarP(&parsed[string]{&o.serviceNamespace, "string", serving.ParseNamespace},
		"service-namespace", "n", "the Service's namespace (default: that of the context)")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(given) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return o.completeServices(cmd, given, typed)
	}
}

// serviceName reads the arguments as kubectl would, with the context's namespace as the default.
func (o *serviceOptions) serviceName(args []string) (types.NamespacedName, error) {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = tidy(arg)
	}
	name, err := serving.ParseName(words, o.serviceNamespace)
	if err != nil {
		return name, usageError{err}
	}
	if name.Namespace == "" {
		if _, err := o.connect(); err != nil { // It has the better words for a kubeconfig that is missing.
			return name, err
		}
		if name.Namespace, _, err = o.loader().Namespace(); err != nil {
			return name, fmt.Errorf("read the kubeconfig: %w", err)
		}
	}
	return name, nil
}
