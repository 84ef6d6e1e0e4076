package lane

import (
	"context"
	"fmt"
	"slices"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
)

// Call opens a line to the host, with a group for the goroutines that send on it.
// [HangUp] ends both.
func Call(ctx context.Context, net *gossip.Match, lane string) (*gossip.Line, *task.Group, error) {
	senders := task.NewGroup(ctx)
	l, err := net.CallHost(senders.Context(), lane)
	if err != nil {
		senders.Stop()
		return nil, nil, err
	}
	return l, senders, nil
}

// HangUp waits for the senders first, since closing a line counts as sending.
func HangUp(l *gossip.Line, senders *task.Group) {
	senders.Stop()
	l.Close()
}

// TicketRefused returns the error for a caller that the host has refused for good.
func TicketRefused(refusal error) error {
	return fault.Invalid("the host refuses the ticket: %w", refusal)
}

// Refuse returns the host's answer to a call that it will not serve. After a final one the
// caller does not try again.
func Refuse(final bool, format string, args ...any) *gossip.Refusal {
	return &gossip.Refusal{Final: final, Reason: fmt.Sprintf(format, args...)}
}

// Moved reports whether a node has new addresses to give out. With the network down it has
// none but loopback, and the old ones are the best guess.
func Moved(old, now []string) bool {
	return !slices.Equal(old, now) && slices.ContainsFunc(now, func(text string) bool {
		a, err := ma.NewMultiaddr(text)
		return err == nil && !manet.IsIPLoopback(a)
	})
}

// Expect has the receiver of a line wait for a heartbeat, or without end while the line rests.
func Expect(l *gossip.Line, resting bool) {
	if resting {
		l.SetPatience(0)
	} else {
		l.SetPatience(Patience)
	}
}
