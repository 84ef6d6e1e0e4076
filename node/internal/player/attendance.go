package player

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// goodbyeTime is how long a player that is closed tries to tell the host.
const goodbyeTime = time.Second

// An attendance is a player's end of the presence lane. It lets the host close the match
// without waiting for a play that does not exist.
type attendance struct {
	net    *gossip.Match
	ticket ticket.Ticket
	who    *pb.Recorder
	// allKnown reports whether the host has heard of every play.
	allKnown func() bool
	tasks    *task.Group
	// leaving is closed to have the goodbye said, and left when there is nothing more to say.
	leaving, left chan struct{}
	// hostRestarted is raised when the host may have forgotten what it had confirmed.
	hostRestarted task.Signal

	// These belong to run.
	hostRun uint64
	called  bool
}

func (p *Player) attend() *attendance {
	machine, _ := os.Hostname() // at worst, two machines with one ticket and one path are taken for one
	dir, _ := filepath.Abs(p.cfg.Dir)
	folder := hmac.New(sha256.New, p.ticket.SeatKey.Seed())
	folder.Write([]byte(machine + "\x00" + dir))
	a := &attendance{
		net: p.net, ticket: p.ticket, allKnown: p.allKnown,
		tasks: task.NewGroup(context.Background()), leaving: make(chan struct{}), left: make(chan struct{}),
		who: &pb.Recorder{Seat: p.ticket.Seat, Run: rand.Uint64(), Folder: binary.LittleEndian.Uint64(folder.Sum(nil))},
	}
	a.tasks.Go(a.run)
	return a
}

func (a *attendance) run(ctx context.Context) {
	defer close(a.left)
	for {
		began, leaving := time.Now(), task.IsClosed(a.leaving)
		if leaving && !a.called {
			return
		}
		err := a.call(ctx)
		if refusal, ok := errors.AsType[*gossip.Refusal](err); err == nil || leaving || ok && refusal.Final {
			return
		}
		if !task.Pause(ctx, lane.RedialEvery-time.Since(began), a.leaving) {
			return
		}
	}
}

// call is one line to the host. It returns nil when the goodbye has been heard.
func (a *attendance) call(ctx context.Context) error {
	l, senders, err := lane.Call(ctx, a.net, lane.Presence)
	if err != nil {
		return err
	}
	defer lane.HangUp(l, senders)
	a.called = true
	matchClosed := task.NewBell()
	var saidGoodbye atomic.Bool
	senders.Go(func(ctx context.Context) { a.report(ctx, l, matchClosed, &saidGoodbye) })
	if err := a.listen(l, matchClosed); !errors.Is(err, io.EOF) || !saidGoodbye.Load() {
		return err
	}
	return nil
}

// report speaks at each heartbeat, and at once when the match closes or the player leaves.
func (a *attendance) report(ctx context.Context, l *gossip.Line, matchClosed task.Bell, saidGoodbye *atomic.Bool) {
	report := &pb.RecorderReport{Recorder: a.who, Signature: lane.Proof(l, a.ticket)}
	for closed := false; ; report = (&pb.RecorderReport{}) {
		// Asking in this order, no play that began before the closing is overlooked.
		report.Done, report.Goodbye = closed && a.allKnown(), task.IsClosed(a.leaving)
		if saidGoodbye.Store(report.Goodbye); l.Send(report) != nil || report.Goodbye {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-matchClosed:
			closed, matchClosed = true, nil
		case <-a.leaving:
		case <-time.After(lane.Heartbeat):
		}
	}
}

// listen returns why the line has ended.
func (a *attendance) listen(l *gossip.Line, matchClosed task.Bell) error {
	for {
		var reply pb.HostPresence
		if err := l.Receive(&reply, lane.MaxMessage); err != nil {
			return err
		}
		if reply.Closed {
			matchClosed.Ring()
		}
		if a.hostRun != 0 && a.hostRun != reply.Run {
			a.hostRestarted.Raise()
		}
		a.hostRun = reply.Run
	}
}

// leave says goodbye if that is true, so that the closing of the match need not wait.
func (a *attendance) leave(allKnown bool) {
	if allKnown {
		close(a.leaving)
		task.Pause(context.Background(), goodbyeTime, a.left)
	}
	a.tasks.Stop()
}
