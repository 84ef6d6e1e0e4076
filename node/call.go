package node

import (
	"context"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
)

// callHost opens a line to the host, with a group for the goroutines that send on it.
// [hangUp] ends both.
func callHost(ctx context.Context, net *gossip.Match, lane string) (*gossip.Line, *task.Group, error) {
	senders := task.NewGroup(ctx)
	l, err := net.CallHost(senders.Context(), lane)
	if err != nil {
		senders.Stop()
		return nil, nil, err
	}
	return l, senders, nil
}

// hangUp waits for the senders first, since closing a line counts as sending.
func hangUp(l *gossip.Line, senders *task.Group) {
	senders.Stop()
	l.Close()
}
