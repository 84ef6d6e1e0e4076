package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/statefile"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/units"
)

const eventsFile = "events"

// Events returns the match's events with numbers above after, oldest first. The latest
// 2,000 are kept.
func (m *Match) Events(after uint64) []status.Event {
	l := m.events
	l.mu.Lock()
	defer l.mu.Unlock()
	events := []status.Event{}
	for _, e := range l.shown {
		if e.Number > after {
			events = append(events, status.Event{Number: e.Number, Time: time.UnixMilli(e.UnixMs), Kind: e.Kind, Public: e.Public, Name: e.Name, Round: int(e.Round), Text: e.Text})
		}
	}
	return events
}

// WaitEvents is [Match.Events] once there are any. It fails if ctx ends first, or the
// match is deleted or its host closed.
func (m *Match) WaitEvents(ctx context.Context, after uint64) ([]status.Event, error) {
	for {
		grew := m.events.grew.Next()
		if events := m.Events(after); len(events) > 0 {
			return events, nil
		}
		select {
		case <-grew:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-m.tasks.Context().Done():
			return nil, fault.ErrClosed
		}
	}
}

// An eventList shows an event only after it has been saved, so that a crash gives
// no number out twice. Its methods are safe for concurrent use; calls to flush must
// not overlap.
type eventList struct {
	path string
	grew task.Signal

	mu           sync.Mutex
	shown, fresh []*pb.MatchEvent
	number       uint64
}

// openEvents does without a damaged file, which is no reason to stop a match.
func (m *Match) openEvents() error {
	var stored pb.MatchEvents
	m.events = &eventList{path: filepath.Join(m.dir, eventsFile)}
	err := statefile.Load(m.events.path, &stored)
	switch _, newer := errors.AsType[*blocks.VersionError](err); {
	case newer:
		return err
	case err == nil && len(stored.Events) > 0:
		m.events.shown, m.events.number = stored.Events, stored.Events[len(stored.Events)-1].Number
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		m.logger.Warn("The match's earlier events are lost.", "error", err)
		m.events.skipAhead(m.host.cfg.Machine.Now())
	}
	return nil
}

// skipAhead goes on from a number above any that a bot has seen of events that are lost.
func (l *eventList) skipAhead(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.number = max(l.number, uint64(max(now.Unix(), 0)))
}

func (l *eventList) add(e *pb.MatchEvent) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.number++
	e.Number, l.fresh = l.number, append(newest(l.fresh, maxMatchEvents-1), e)
}

// flush shows the events even if they cannot be saved: a full disk is news too.
func (l *eventList) flush() error {
	l.mu.Lock()
	fresh := l.fresh
	l.fresh = nil
	shown := l.shown
	l.mu.Unlock()
	if len(fresh) == 0 {
		return nil
	}
	shown = newest(slices.Concat(shown, fresh), maxMatchEvents)
	err := statefile.Save(l.path, &pb.MatchEvents{Events: shown})
	l.mu.Lock()
	l.shown = shown
	l.mu.Unlock()
	l.grew.Raise()
	return err
}

func newest[T any](list []T, count int) []T { return list[max(len(list)-count, 0):] }

// happened adds an event that only the organiser may know of.
func (m *Match) happened(kind, name string, round uint32, format string, args ...any) {
	m.addEvent(&pb.MatchEvent{Kind: kind, Name: name, Round: round, Text: fmt.Sprintf(format, args...)})
}

// announce adds an event that spectators' screens show too.
func (m *Match) announce(kind, name string, round uint32, format string, args ...any) {
	m.addEvent(&pb.MatchEvent{Kind: kind, Public: true, Name: name, Round: round, Text: fmt.Sprintf(format, args...)})
}

func (m *Match) addEvent(e *pb.MatchEvent) {
	e.UnixMs, e.Text = m.host.cfg.Machine.Now().UnixMilli(), strings.ToValidUTF8(e.Text, "?")
	m.events.add(e)
	m.stirred.Raise()
}

type roundKey struct {
	seat   string
	number int
}

func stateKind(state status.RoundState) string { return strings.ReplaceAll(string(state), " ", "_") }

// restoreEvents finds what has been announced of each round.
func (m *Match) restoreEvents() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.aired = map[roundKey]status.RoundState{}
	rounds, _ := m.programme.Public(0, m.host.cfg.Machine.Now(), 0)
	for _, r := range rounds {
		if r.State == status.Whole || r.State == status.Incomplete { // its events may be forgotten by now
			m.aired[roundKey{r.Seat, r.Number}] = r.State
		}
	}
	for _, e := range m.Events(0) {
		if e.Public && e.Round > 0 {
			m.aired[roundKey{e.Name, e.Round}] = status.RoundState(strings.ReplaceAll(e.Kind, "_", " "))
		}
	}
	told := slices.ContainsFunc(m.Events(0), func(e status.Event) bool { return e.Kind == "created" })
	if m.untold = !told && (m.events.number == 0 || len(m.awaits) > 0); m.events.number > 0 {
		m.happened("resumed", "", 0, "The host has started again.")
	}
	if len(m.awaits) == 0 {
		m.tellOfCreation()
	}
}

// tellOfCreation is called once the match's existence spoils nothing. The caller holds m.mu.
func (m *Match) tellOfCreation() {
	if m.untold {
		m.untold = false
		m.announce("created", "", 0, "The match %s is open, with a delay of %s.", m.Name(), units.Exact(m.terms.Delay))
	}
}

// tendNews announces what spectators' screens have come to show, and reports whether
// the disk is well. Public events come from that view alone, so none can spoil.
func (m *Match) tendNews() bool {
	spoils := m.Spoils()
	m.mu.Lock()
	if !spoils {
		m.tellOfCreation()
	}
	rounds, _ := m.programme.Public(0, m.host.cfg.Machine.Now(), 0)
	for _, r := range rounds {
		key := roundKey{r.Seat, r.Number}
		if old := m.aired[key]; old != r.State && (old == "" || r.State != status.Countdown) {
			m.aired[key] = r.State
			m.announce(stateKind(r.State), r.Seat, uint32(r.Number), "R%s %s.", programme.NameRound(r.Seat, r.Number)[1:], stateWords(r))
		}
	}
	m.tellOfTwin()
	err := m.listSeats()
	ok := err == nil || m.report(err)
	m.mu.Unlock()
	return m.events.flush() == nil && ok
}

func stateWords(r status.Round) string {
	switch r.State {
	case status.Countdown:
		return "goes on the air at " + r.Airs.UTC().Format("15:04:05 UTC")
	case status.OnAir:
		return "is on the air"
	case status.Whole:
		return "is over"
	default:
		return "is over, and incomplete: " + r.Problem
	}
}
