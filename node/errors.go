package node

import (
	"errors"
	"fmt"
)

// The kinds of error, for [errors.Is]. Each error's own text is one line that
// gives the cause and the remedy.
var (
	// ErrInvalid is a ticket, name, address or setting that cannot be used.
	ErrInvalid = errors.New("invalid argument")
	// ErrUnreachable is a host, a relay or a peer that did not answer. Trying again may help.
	ErrUnreachable = errors.New("nobody could be reached")
	// ErrIncomplete is a play that is cut short or has a hole. What was put out
	// before this error is an exact prefix of what was recorded.
	ErrIncomplete = errors.New("the play is incomplete")
)

// A kindError is of a kind without saying so in its text.
type kindError struct{ kind, error error }

func (e kindError) Error() string   { return e.error.Error() }
func (e kindError) Unwrap() []error { return []error{e.kind, e.error} }

func invalid(format string, args ...any) error {
	return kindError{ErrInvalid, fmt.Errorf(format, args...)}
}

func incomplete(format string, args ...any) error {
	return kindError{ErrIncomplete, fmt.Errorf(format, args...)}
}
