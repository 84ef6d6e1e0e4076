package player

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// pendingJournals delivers what earlier players left in the folder, in order, and
// [lane.MaxRepairs] journals at once.
type pendingJournals struct {
	tasks   *task.Group
	deliver func(context.Context, JournalName)
	changed *task.Signal

	mu      sync.Mutex
	queue   []JournalName
	running map[JournalName]*task.Group
}

func (q *pendingJournals) add(name JournalName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.queue = append(q.queue, name)
	q.startNext()
}

// startNext fills a free place. The caller holds q.mu.
func (q *pendingJournals) startNext() {
	if len(q.queue) == 0 || len(q.running) >= lane.MaxRepairs || !q.tasks.Enter() {
		return
	}
	name, delivery := q.queue[0], task.NewGroup(q.tasks.Context())
	q.queue, q.running[name] = q.queue[1:], delivery
	delivery.Go(func(ctx context.Context) {
		defer q.tasks.Leave()
		defer delivery.Cancel()
		q.deliver(ctx, name)
		q.mu.Lock()
		delete(q.running, name)
		q.startNext()
		q.mu.Unlock()
		q.changed.Raise()
	})
}

// cancel returns once a journal is neither waiting nor open.
func (q *pendingJournals) cancel(name JournalName) {
	q.mu.Lock()
	q.queue = slices.DeleteFunc(q.queue, func(other JournalName) bool { return other == name })
	delivery := q.running[name]
	q.mu.Unlock()
	if delivery != nil {
		delivery.Stop()
	}
}

func (q *pendingJournals) count() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.queue) + len(q.running)
}

// deliverJournal leaves it to the host to spread the play and release its keys.
func (p *Player) deliverJournal(ctx context.Context, name JournalName) {
	j, err := p.openJournal(name)
	if err != nil {
		if !errors.Is(err, blocks.ErrLocked) && !errors.Is(err, fs.ErrNotExist) {
			p.logger.Warn("An earlier journal cannot be delivered.", "journal", p.journals.path(name), "error", err)
		}
		return
	}
	net, err := p.matchOf(j.ticket)
	if err != nil {
		_ = j.Store.Close() // it was only read
		return
	}
	d := newDelivery(p, net, j.Holder, j.state())
	d.run(ctx)
	if d.confirmed && d.resent > 0 {
		p.logger.Info("The rest of an earlier play has reached the host.", "seat", j.Play.Seat, "round", d.round)
	}
	if d.confirmed && d.released && d.state != pb.PlayState_PLAY_STATE_INTERRUPTED {
		_ = j.Store.Remove() // the next player tries again
	} else {
		_ = j.Store.Close() // it was only read
	}
}

// matchOf returns the player's part in a match of its own ticket's host.
func (p *Player) matchOf(t ticket.Ticket) (*gossip.Match, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.matches[t.Terms.ID] == nil {
		t.Host = p.ticket.Host // the newer addresses
		m, err := t.Join(p.node, gossip.Player)
		if err != nil {
			return nil, err
		}
		p.matches[t.Terms.ID] = m
	}
	return p.matches[t.Terms.ID], nil
}
