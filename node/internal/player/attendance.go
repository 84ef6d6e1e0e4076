package player

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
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
	logger *slog.Logger
	// allKnown reports whether the host has heard of every play, and playing whether one is being recorded.
	allKnown, playing func() bool
	// delivers reports whether such a play has its line on the same connection as another line.
	// changed is raised when that may have changed.
	delivers func(beside *gossip.Line) bool
	changed  *task.Signal
	// void is given the start of a play's id.
	void  func(id []byte)
	tasks *task.Group
	// leaving is closed to have the goodbye said, and left when there is nothing more to say.
	leaving, left chan struct{}
	// hostRestarted is raised when the host may have forgotten what it had confirmed.
	hostRestarted task.Signal

	// These belong to run.
	hostRun uint64
	called  bool

	mu      sync.Mutex
	told    outlook
	lastErr error // why there is no line
}

// An outlook is what the host has last said.
type outlook struct {
	heard, closed bool
	// match is the seat's newest open one in a tournament, or zero. One of its matches was last closed at closing.
	match   ticket.Terms
	closing int64
}

func (p *Player) attend() *attendance {
	machine, _ := os.Hostname() // at worst, two machines with one ticket and one path are taken for one
	dir, _ := filepath.Abs(p.cfg.Dir)
	folder := hmac.New(sha256.New, p.ticket.SeatKey.Seed())
	folder.Write([]byte(machine + "\x00" + dir))
	a := &attendance{
		net: p.net, ticket: p.ticket, logger: p.logger, allKnown: p.allKnown, playing: p.isPlaying, void: p.declareVoid,
		delivers: p.delivers, changed: &p.changed, lastErr: errors.New("no answer yet"),
		tasks: task.NewGroup(context.Background()), leaving: make(chan struct{}), left: make(chan struct{}),
		who: &pb.Recorder{Seat: p.ticket.Seat, Run: rand.Uint64(), Folder: binary.LittleEndian.Uint64(folder.Sum(nil))},
	}
	return a
}

func (a *attendance) start() { a.tasks.Go(a.run) }

// outlook also returns why the host is out of touch, or nil.
func (a *attendance) outlook() (outlook, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.told, a.lastErr
}

// expected returns the terms under which a play that begins now will most likely air.
func (a *attendance) expected() ticket.Terms {
	told, _ := a.outlook()
	return cmp.Or(told.match, a.ticket.Terms)
}

func (a *attendance) run(ctx context.Context) {
	defer close(a.left)
	for {
		began, leaving := time.Now(), task.IsClosed(a.leaving)
		if leaving && !a.called {
			return
		}
		err := a.call(ctx)
		a.mu.Lock()
		if a.lastErr = err; isFinal(err) {
			a.told.match = ticket.Terms{}
		}
		a.mu.Unlock()
		if isFinal(err) && a.ticket.Terms.IsTournament() { // a play would say so too, but only once it is too late
			a.logger.Error("The host refuses this ticket.", "reason", err)
		}
		if err == nil || leaving || isFinal(err) {
			return
		}
		if !task.Pause(ctx, lane.RedialEvery-time.Since(began), a.leaving) {
			return
		}
	}
}

// A visit is what the two goroutines of one line share.
type visit struct {
	line     *gossip.Line
	closings task.Bell
	// resting is the host's last word.
	resting, saidGoodbye atomic.Bool
}

// call is one line to the host. It returns nil when the goodbye has been heard.
func (a *attendance) call(ctx context.Context) error {
	l, senders, err := lane.Call(ctx, a.net, lane.Presence)
	if err != nil {
		return err
	}
	defer lane.HangUp(l, senders)
	a.called = true
	v := &visit{line: l, closings: task.NewBell()}
	senders.Go(func(ctx context.Context) { a.report(ctx, v) })
	if err := a.listen(v); !errors.Is(err, io.EOF) || !v.saidGoodbye.Load() {
		return err
	}
	return nil
}

// report speaks at each heartbeat, and at once when a match closes or the player leaves. While
// a seat lane shows that the connection is alive, it says only what is new.
func (a *attendance) report(ctx context.Context, v *visit) {
	var said *pb.RecorderReport
	for report := (&pb.RecorderReport{Recorder: a.who, Signature: lane.Proof(v.line, a.ticket)}); ; report = (&pb.RecorderReport{}) {
		// Asking in this order, no play that began before the closing is overlooked.
		if told, err := a.outlook(); err == nil && a.allKnown() {
			report.Done, report.SettledUnixMs = told.closed, told.closing
		}
		report.Playing, report.Rest, report.Goodbye = a.playing(), a.delivers(v.line), task.IsClosed(a.leaving)
		if v.saidGoodbye.Store(report.Goodbye); !v.resting.Load() || !report.Rest || !proto.Equal(report, said) {
			if v.line.Send(report) != nil || report.Goodbye {
				return
			}
		}
		if said = report; !a.awaitTurn(ctx, v, report.Rest) {
			return
		}
	}
}

// awaitTurn waits until the next report is due, and returns false if ctx ends first.
func (a *attendance) awaitTurn(ctx context.Context, v *visit, rests bool) bool {
	for beat := time.After(lane.Heartbeat); ; {
		changed := a.changed.Next()
		if rests && !a.delivers(v.line) { // nothing else would find the line dead
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-changed:
			continue
		case <-v.closings:
		case <-a.leaving:
		case <-beat:
		}
		return true
	}
}

// listen returns why the line has ended.
func (a *attendance) listen(v *visit) error {
	for {
		var reply pb.HostPresence
		if err := v.line.Receive(&reply, lane.MaxMessage); err != nil {
			return err
		}
		v.resting.Store(reply.Resting)
		lane.Expect(v.line, reply.Resting)
		for _, id := range reply.Void {
			a.void(id)
		}
		if a.hear(&reply) {
			v.closings.Ring()
		}
		if a.hostRun != 0 && a.hostRun != reply.Run {
			a.hostRestarted.Raise()
		}
		a.hostRun = reply.Run
	}
}

// hear tells the user where the next game goes, and reports whether the host awaits an answer.
func (a *attendance) hear(reply *pb.HostPresence) (closing bool) {
	now := outlook{heard: true, closed: reply.Closed, closing: reply.ClosingUnixMs}
	if match, ok := a.ticket.Terms.MatchOf(reply.Next); ok {
		now.match = match
	}
	a.mu.Lock()
	was, back := a.told, a.lastErr != nil
	// A restored host may not know of our match yet, but one that it calls over is.
	if reply.Unsettled && was.heard && !slices.ContainsFunc(reply.Over, func(id []byte) bool { return bytes.Equal(id, was.match.ID[:]) }) {
		now.match = was.match
	}
	a.told, a.lastErr = now, nil
	a.mu.Unlock()
	switch {
	case !a.ticket.Terms.IsTournament() || was.heard && now.match == was.match && (now.closed == was.closed || now.match.Name != ""):
	case now.match.Name != "" && reply.NextTitle != "":
		a.logger.Info("Your next game goes to a match.", "match", now.match.Name, "title", names.Line(reply.NextTitle))
	case now.match.Name != "":
		a.logger.Info("Your next game goes to a match.", "match", now.match.Name)
	case now.closed:
		a.logger.Info("The tournament is closed, so further games stay on this machine.")
	default:
		a.logger.Info("You have no open match, so a game that begins now stays on this machine.")
	}
	return now.closed != was.closed || now.closing != was.closing || back && (now.closed || now.closing != 0)
}

// leave says goodbye if that is true, so that the closing of the match need not wait.
func (a *attendance) leave(allKnown bool) {
	if allKnown {
		close(a.leaving)
		task.Pause(context.Background(), goodbyeTime, a.left)
	}
	a.tasks.Stop()
}
