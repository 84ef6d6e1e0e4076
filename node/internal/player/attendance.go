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
	"slices"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// goodbyeTime is how long a player that is closed tries to tell the host.
const goodbyeTime = time.Second

// An attendance is a player's end of the presence lane.
type attendance struct {
	player *Player
	who    *pb.Recorder
	tasks  *task.Group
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
		player: p, tasks: task.NewGroup(context.Background()), leaving: make(chan struct{}), left: make(chan struct{}),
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
		err := a.converse(ctx)
		if refusal, ok := errors.AsType[*gossip.Refusal](err); err == nil || leaving || ok && refusal.Final {
			return
		}
		if !task.Pause(ctx, lane.RedialEvery-time.Since(began), a.leaving) {
			return
		}
	}
}

// converse is one line to the host. It returns nil when the goodbye has been heard.
func (a *attendance) converse(ctx context.Context) error {
	p := a.player
	l, senders, err := lane.Call(ctx, p.net, lane.Presence)
	if err != nil {
		return err
	}
	defer lane.HangUp(l, senders)
	a.called = true
	closed, saidGoodbye := make(chan struct{}), make(chan struct{})
	senders.Go(func(ctx context.Context) {
		report := &pb.RecorderReport{Recorder: a.who, Signature: lane.Proof(l, p.ticket)}
		for wake := closed; ctx.Err() == nil; report = (&pb.RecorderReport{}) {
			// Asking in this order, no play that began before the closing is overlooked.
			heard := task.IsClosed(closed)
			if report.Done, report.Goodbye = heard && p.allKnown(), task.IsClosed(a.leaving); report.Goodbye {
				close(saidGoodbye)
			}
			if l.Send(report) != nil || report.Goodbye {
				return
			}
			if heard {
				wake = nil
			}
			select {
			case <-ctx.Done():
			case <-wake:
			case <-a.leaving:
			case <-time.After(lane.Heartbeat):
			}
		}
	})
	for {
		var reply pb.HostPresence
		if err := l.Receive(&reply, lane.MaxMessage); errors.Is(err, io.EOF) && task.IsClosed(saidGoodbye) {
			return nil
		} else if err != nil {
			return err
		}
		if reply.Closed && !task.IsClosed(closed) {
			close(closed)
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

// allKnown reports whether the host has heard of every play that the player has.
func (p *Player) allKnown() bool {
	p.mu.Lock()
	plays, owes := slices.Clone(p.plays), len(p.debts) > 0
	p.mu.Unlock()
	return !owes && !slices.ContainsFunc(plays, func(r *Recorder) bool { return !r.delivery.known() })
}
