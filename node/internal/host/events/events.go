package events

import (
	"fmt"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// kept is how many events a match has.
const kept = 2000

// A List shows an event only after it has been saved, so that a crash gives no number out
// twice. It is safe for concurrent use.
type List struct {
	now   func() time.Time
	added func()
	grew  task.Signal

	mu           sync.Mutex
	shown, fresh []*pb.MatchEvent
	number       uint64
}

// New returns a list that goes on from the stored events, and calls added after each new one.
func New(stored []*pb.MatchEvent, now func() time.Time, added func()) *List {
	l := &List{now: now, added: added, shown: stored}
	if len(stored) > 0 {
		l.number = stored[len(stored)-1].Number
	}
	return l
}

// Notes are events that tell of a change, and are shown only if that is saved.
type Notes []*pb.MatchEvent

// Private adds an event that only the organiser may know of.
func (n *Notes) Private(kind, name string, round uint32, format string, args ...any) {
	*n = append(*n, &pb.MatchEvent{Kind: kind, Name: name, Round: round, Text: strings.ToValidUTF8(fmt.Sprintf(format, args...), "?")})
}

// Public adds an event that spectators' screens show too.
func (n *Notes) Public(kind, name string, round uint32, format string, args ...any) {
	n.Private(kind, name, round, format, args...)
	(*n)[len(*n)-1].Public = true
}

// Private is [Notes.Private] for an event that stands by itself.
func (l *List) Private(kind, name string, round uint32, format string, args ...any) {
	var n Notes
	n.Private(kind, name, round, format, args...)
	l.mu.Lock()
	l.add(n[0])
	l.mu.Unlock()
	l.added()
}

func (l *List) add(e *pb.MatchEvent) {
	l.number++
	e.Number, e.UnixMs, l.fresh = l.number, l.now().UnixMilli(), append(l.fresh[max(len(l.fresh)+1-kept, 0):], e)
}

// SkipAhead goes on from a number above any that a bot has seen of events that are lost.
func (l *List) SkipAhead() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.number = max(l.number, uint64(max(l.now().Unix(), 0)))
}

// Take returns the events that are waiting to be saved, with notes last, and the old ones that
// they push out. [List.Show] must follow before the next call.
func (l *List) Take(notes Notes) (fresh, dropped []*pb.MatchEvent) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range notes {
		l.add(e)
	}
	fresh, l.fresh = l.fresh, nil
	return fresh, l.shown[:max(len(l.shown)+len(fresh)-kept, 0)]
}

// Show lets events be seen.
func (l *List) Show(fresh []*pb.MatchEvent) {
	if len(fresh) == 0 {
		return
	}
	l.mu.Lock()
	l.shown = append(l.shown[max(len(l.shown)+len(fresh)-kept, 0):], fresh...)
	l.mu.Unlock()
	l.grew.Raise()
}

// After returns the events with numbers above a number, oldest first, and a channel that is
// closed when there are more.
func (l *List) After(number uint64) ([]status.Event, <-chan struct{}) {
	grew := l.grew.Next()
	l.mu.Lock()
	defer l.mu.Unlock()
	events := []status.Event{}
	for _, e := range l.shown[sort.Search(len(l.shown), func(i int) bool { return l.shown[i].Number > number }):] {
		events = append(events, status.Event{
			Number: e.Number, Time: time.UnixMilli(e.UnixMs), Kind: e.Kind, Public: e.Public, Name: e.Name, Round: int(e.Round), Text: e.Text,
		})
	}
	return events, grew
}
