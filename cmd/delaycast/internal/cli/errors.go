package cli

import (
	"errors"
	"fmt"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
)

// The exit statuses, on which users' scripts rely.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitIncomplete  = 3
	ExitUnreachable = 4
)

// A StatusError is one of the command's own, with the status that it ends in.
type StatusError struct {
	error
	status int
}

// Failure returns an error that ends the command with status.
func Failure(status int, format string, args ...any) error {
	return StatusError{fmt.Errorf(format, args...), status}
}

// Usage returns an error in how the command was called.
func Usage(format string, args ...any) error { return Failure(ExitUsage, format, args...) }

// ExitStatus returns the status with which err ends the command.
func ExitStatus(err error) int {
	if own, ok := errors.AsType[StatusError](err); ok {
		return own.status
	}
	switch {
	case errors.Is(err, node.ErrInvalid), errors.Is(err, output.ErrTerminal), errors.Is(err, output.ErrIsInput):
		return ExitUsage
	case errors.Is(err, node.ErrIncomplete):
		return ExitIncomplete
	case errors.Is(err, node.ErrUnreachable):
		return ExitUnreachable
	}
	return ExitFailed
}

// WithFlag names the flag that carries out an error's remedy, which the library cannot know.
func WithFlag(err error, flag string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w (%s)", err, flag)
}
