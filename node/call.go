package node

import (
	"context"

	"github.com/delaycast/delaycast/gossip"
)

// callHost opens a line to the host, with a crew for the goroutines that send on it.
// [hangUp] ends both.
func callHost(ctx context.Context, net *gossip.Match, lane string) (*gossip.Line, *crew, error) {
	senders := newCrew(ctx)
	l, err := net.CallHost(senders.ctx, lane)
	if err != nil {
		senders.stop()
		return nil, nil, err
	}
	return l, senders, nil
}

// hangUp waits for the senders first, since closing a line counts as sending.
func hangUp(l *gossip.Line, senders *crew) {
	senders.stop()
	l.Close()
}
