package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
)

// The exit statuses, on which users' scripts rely.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitIncomplete  = 3
	exitUnreachable = 4
)

// A statusError is one of the command's own, with the status that it ends in.
type statusError struct {
	error
	status int
}

func failure(status int, format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), status}
}

func usage(format string, args ...any) error { return failure(exitUsage, format, args...) }

func exitStatus(err error) int {
	if own, ok := errors.AsType[statusError](err); ok {
		return own.status
	}
	switch {
	case errors.Is(err, node.ErrInvalid), errors.Is(err, output.ErrTerminal), errors.Is(err, output.ErrIsInput):
		return exitUsage
	case errors.Is(err, node.ErrIncomplete):
		return exitIncomplete
	case errors.Is(err, node.ErrUnreachable):
		return exitUnreachable
	}
	return exitFailed
}

// withFlag names the flag that carries out an error's remedy, which the library cannot know.
func withFlag(err error, flag string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w (%s)", err, flag)
}

// parseError rewords an error in the command line itself.
func parseError(cmd *cobra.Command, err error) error {
	if _, ok := errors.AsType[statusError](err); ok {
		return err
	}
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if bad.GetFlag().Value.Type() == "bool" {
			return usage("--%s takes no value but true or false: give it alone, or as --%[1]s=false", bad.GetFlag().Name)
		}
		return usage("--%s %q: %w", bad.GetFlag().Name, bad.GetValue(), bad.Unwrap())
	}
	return usage("%w; see %s --help", err, cmd.CommandPath())
}

// cause leaves out the operation and the path, for a message that has its own.
func cause(err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		return inPath.Err
	}
	return err
}

// arguments accepts from least to most arguments, and otherwise shows the command's form.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usage("an argument is missing: the form is delaycast %s", cmd.Use)
		case len(args) > most:
			return usage("%q is one argument too many: the form is delaycast %s, with quotes around anything that holds a space", args[most], cmd.Use)
		}
		return nil
	}
}
