package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/delaycast/delaycast/node"
)

// Interrupts hands each Ctrl-C or SIGTERM to one stage of a command. One that comes
// between two stages goes to the second. Until the first stage they kill as usual.
type Interrupts struct{ signals chan os.Signal }

// Next returns a context that the next interrupt cancels. The stage ends with stop.
// SIGTERM is how a service is restarted, so its cause is [node.ErrMayResume].
func (i *Interrupts) Next(parent context.Context) (ctx context.Context, stop func()) {
	if i.signals == nil {
		i.signals = make(chan os.Signal, 2)
		signal.Notify(i.signals, os.Interrupt, syscall.SIGTERM)
	}
	ctx, cancel := context.WithCancelCause(parent)
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case s := <-i.signals:
			cause := context.Canceled
			if s == syscall.SIGTERM {
				cause = node.ErrMayResume
			}
			cancel(cause)
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}

// Release lets interrupts kill again, so that a slow shutdown cannot trap the user.
func (i *Interrupts) Release() {
	if i.signals != nil {
		signal.Stop(i.signals)
		i.signals = nil
	}
}

// UnlessInterrupted runs work that may block in a read or write that cannot be
// cancelled. If ctx ends first, the work is left to die with the process.
func UnlessInterrupted(ctx context.Context, work func() error) error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
