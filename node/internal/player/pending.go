package player

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// pendingJournals delivers what earlier players left in the folder, in order, and
// [lane.MaxRepairs] journals at once.
type pendingJournals struct {
	tasks   *task.Group
	deliver func(context.Context, JournalName) error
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
		_ = q.deliver(ctx, name) // it has been said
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

// deliverJournal returns once the host has a play, and leaves it to the host to spread that
// and release its keys.
func (p *Player) deliverJournal(ctx context.Context, name JournalName) error {
	j, err := p.openJournal(name)
	if err != nil {
		if !errors.Is(err, blocks.ErrLocked) && !errors.Is(err, fs.ErrNotExist) && p.journals.mark(name) == nil {
			p.logger.Warn("An earlier journal cannot be delivered.", "journal", p.journals.path(name), "error", err)
		}
		return err
	}
	d := newDelivery(p, j, j.state(), func() time.Duration { return j.age(p.cfg.Machine.Now()) })
	d.run(ctx)
	d.close()
	if stays, _ := errors.AsType[unplaced](d.err); stays.match != nil && d.state != pb.PlayState_PLAY_STATE_INTERRUPTED && j.ticket.SeatKey.Equal(p.ticket.SeatKey) {
		if name, err = p.replace(j, *stays.match); err != nil {
			p.logger.Error("A play cannot be sealed anew for its match.", "match", stays.match.Name, "error", err)
			return err
		}
		return p.deliverJournal(ctx, name)
	}
	if d.confirmed && d.resent > 0 {
		p.logger.Info("The rest of an earlier play has reached the host.", "seat", j.Play.Seat, "round", d.round)
	}
	if d.confirmed && j.unsent != nil {
		_ = os.Remove(filepath.Join(p.journals.path(name), unsentFile)) // the next player tries again
	}
	if d.confirmed && d.released && d.state != pb.PlayState_PLAY_STATE_INTERRUPTED {
		_ = j.Store.Remove() // the next player tries again
	} else {
		_ = j.Store.Close() // it was only read
	}
	if d.confirmed {
		return nil
	}
	return cmp.Or(d.err, ctx.Err())
}
