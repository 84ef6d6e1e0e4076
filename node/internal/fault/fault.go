package fault

import (
	"errors"
	"fmt"
)

// The kinds of error, which package node documents.
var (
	ErrInvalid     = errors.New("invalid argument")
	ErrUnreachable = errors.New("nobody could be reached")
	ErrIncomplete  = errors.New("the play is incomplete")
)

// ErrVoid is an [ErrIncomplete].
var ErrVoid = Incomplete("the organiser has declared it void")

// ErrClosed is for a call on a node that has been closed.
var ErrClosed = errors.New("the node is closed")

// A kindError is of a kind without saying so in its text.
type kindError struct{ kind, error error }

func (e kindError) Error() string   { return e.error.Error() }
func (e kindError) Unwrap() []error { return []error{e.kind, e.error} }

// Invalid returns an [ErrInvalid] with its own words.
func Invalid(format string, args ...any) error {
	return &kindError{ErrInvalid, fmt.Errorf(format, args...)}
}

// Incomplete returns an [ErrIncomplete] with its own words.
func Incomplete(format string, args ...any) error {
	return &kindError{ErrIncomplete, fmt.Errorf(format, args...)}
}

// Unreachable returns an [ErrUnreachable] with its own words.
func Unreachable(format string, args ...any) error {
	return &kindError{ErrUnreachable, fmt.Errorf(format, args...)}
}
