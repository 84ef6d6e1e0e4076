package nowait

import (
	"errors"
	"fmt"

	"github.com/delaycast/delaycast/node"
)

var (
	// ErrAgain is an answer that is not ready yet. It is never wrapped.
	ErrAgain = errors.New("not yet")
	// ErrTooSmall is a buffer that cannot hold the answer.
	ErrTooSmall = errors.New("the buffer is too small")
)

type invalidError string

func (e invalidError) Error() string { return string(e) }
func (e invalidError) Unwrap() error { return node.ErrInvalid }

// Invalid returns a [node.ErrInvalid] with only the given text.
func Invalid(format string, args ...any) error { return invalidError(fmt.Sprintf(format, args...)) }

func endedEarly(reason string) error {
	return fmt.Errorf("%w: %s; close this recorder and open another", node.ErrIncomplete, reason)
}
