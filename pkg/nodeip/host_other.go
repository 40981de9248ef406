//go:build !linux

package nodeip

import (
	"context"
	"errors"
	"fmt"
)

var errNeedsLinux = fmt.Errorf("a node's addresses can be read only on Linux, so run this on the node: %w", errors.ErrUnsupported)

// ReadLinks works only on Linux.
func ReadLinks() ([]Link, error) { return nil, errNeedsLinux }

// DefaultLink works only on Linux.
func DefaultLink() (string, error) { return "", errNeedsLinux }

// Watch works only on Linux.
func Watch(context.Context, func()) error { return errNeedsLinux }
