package feed

import (
	"context"
	"math"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/upload"
	"github.com/delaycast/delaycast/gossip/task"
)

// ServeLive pushes each new block to a neighbour, until either end gives up.
func (s *Set) ServeLive(l *line.Line) {
	var request pb.ChildSubscribe
	f, n := s.receiveRequest(l, &request)
	if f == nil {
		return
	}
	ctx, cancel := f.with(n)
	defer cancel()
	var promise upload.Promise
	defer s.session.Budget.Release(&promise)
	c := &child{cancel: cancel, since: time.Now()}
	defer f.server.leave(n, c)
	next, ok := f.server.adopt(n, c, &request, &promise)
	if !ok {
		l.Refuse(false, "it has no room for another child")
		return
	}
	defer n.Use()()
	defer context.AfterFunc(ctx, l.Abort)()
	pushing := task.NewGroup(ctx)
	defer pushing.Stop()
	defer l.Abort()
	f.push(pushing, l, next, &promise)
	l.AwaitEnd() // a child says nothing more; it leaves by closing the lane
}

// push starts to send the blocks from next on, until tasks is stopped. A failure ends the line.
func (f *Feed) push(tasks *task.Group, l *line.Line, next uint64, promise *upload.Promise) {
	ctx, chore := tasks.Context(), new(task.Chore)
	pace := func(n int, write func() error) error {
		if err := f.session.Budget.Live(ctx, n); err != nil {
			return err
		}
		return write()
	}
	chore.End = f.changed.Rings(chore)
	chore.Start(ctx, tasks, func(time.Time) time.Duration {
		for ctx.Err() == nil {
			number := f.gate.have().Intersect(blocks.Span(next, math.MaxUint64)).Min()
			if number == 0 || !f.server.inCredit() {
				break
			}
			f.server.spend(1)
			if f.pass(l, number, pace) != nil || !f.server.promise(promise) {
				tasks.Cancel()
				l.Abort()
			}
			next = number + 1
		}
		return task.UntilRung
	})
}

// ServeBulk sends a neighbour those of the blocks it asks for that we have.
func (s *Set) ServeBulk(l *line.Line) {
	var request pb.CallerFetch
	if l.Receive(&request, line.MaxRequest) != nil {
		return
	}
	wanted, err := blocks.UnpackSet(request.Blocks)
	if err != nil {
		_ = l.Blame(err)
		return
	}
	if s.session.Role == session.Player {
		l.Refuse(false, "it serves no catch-up")
		return
	}
	f, n := s.asked(l, request.Play)
	if f == nil {
		return
	}
	leave, ok := s.session.Budget.Admit()
	if ok {
		defer leave()
		leave, ok = n.Admit()
	}
	if !ok {
		l.Refuse(false, "it has too many requests waiting")
		return
	}
	defer leave()
	if wanted = wanted.Intersect(f.gate.have()).Oldest(fetchMost); s.session.Role == session.Host {
		wanted = f.reruns.take(n.ID, wanted, request.Patient, time.Now())
	}
	ctx, cancel := f.with(n)
	defer cancel()
	defer context.AfterFunc(ctx, l.Abort)()
	flow := l.Pace(ctx)
	defer flow.Close()
	s.session.Tasks.TryGo(func(context.Context) { l.ReadReceipts(flow, func(line.Want) bool { return false }) })
	for _, r := range wanted.Ranges() {
		for number := r.First; number <= r.Last; number++ {
			if f.pass(l, number, nil) != nil {
				return
			}
		}
	}
}

// read returns a block to send.
func (f *Feed) read(n uint64) (*blocks.Block, error) { return f.weigh(f.gate.get(n)) }

// pass reads a block and sends it.
func (f *Feed) pass(l *line.Line, n uint64, pace func(int, func() error) error) error {
	b, done, err := f.gate.lend(n)
	defer done()
	if b, err = f.weigh(b, err); err != nil {
		return err
	}
	return f.send(l, b, pace)
}

// weigh takes in the outcome of a read, and returns it.
func (f *Feed) weigh(b *blocks.Block, err error) (*blocks.Block, error) {
	if err != nil {
		f.wake.Ring() // it may have been found damaged, and must be fetched again
		return nil, err
	}
	f.see(b)
	return b, nil
}

func (f *Feed) send(l *line.Line, b *blocks.Block, pace func(int, func() error) error) error {
	if err := l.SendFrame(b.Bytes(), pace); err != nil {
		return err
	}
	f.set.channel.Sent.Add(uint64(len(b.Bytes())))
	f.session.Ledger.Count(func(s *ledger.Stats) {
		s.BlocksSent++
		s.BytesSent += uint64(len(b.Bytes()))
	})
	return nil
}
