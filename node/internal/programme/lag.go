package programme

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// A lag keeps a second programme a fixed time behind the first, for a spectator with a delay of
// its own. The first finds plays in time to pass them on, and the second is what the user sees.
type lag struct {
	shown        *Programme
	behind, lead time.Duration
	hostTime     func() time.Time
	queued       task.Signal

	mu      sync.Mutex
	waiting []heldFact           // in order of due
	lastDue map[string]time.Time // by key, so that its values keep their order
}

type heldFact struct {
	gossip.Fact
	due time.Time
}

// Lag puts [Programme.Shown] behind, for as long as run runs. It must come before any other call.
func (p *Programme) Lag(behind, lead time.Duration, hostTime func() time.Time) (run func(context.Context)) {
	p.lag = &lag{shown: New(nil), behind: behind, lead: lead, hostTime: hostTime, lastDue: map[string]time.Time{}}
	return p.lag.run
}

// Shown returns the programme as the user may see it now.
func (p *Programme) Shown() *Programme {
	if p.lag == nil {
		return p
	}
	p.Match() // for what the log has gained
	return p.lag.shown
}

func (l *lag) take(facts []gossip.Fact) {
	defer l.queued.Raise()
	l.mu.Lock()
	defer l.mu.Unlock()
	now, then := time.Now(), l.hostTime().Add(-l.behind)
	var atOnce []gossip.Fact
	for _, f := range facts {
		if tellsNothing(f) {
			atOnce = append(atOnce, f)
			continue
		}
		due := now.Add(min(max(f.Received.Sub(then), 0), l.behind))
		if last, known := l.lastDue[f.Key]; last.After(due) {
			due = last
		} else if !known && due.After(now) {
			atOnce = append(atOnce, l.earlier(f, then)...)
		}
		l.lastDue[f.Key], l.waiting = due, append(l.waiting, heldFact{f, due})
	}
	slices.SortStableFunc(l.waiting, func(a, b heldFact) int { return a.due.Compare(b.due) })
	l.shown.Apply(append(atOnce, l.takeDue()...))
}

func tellsNothing(f gossip.Fact) bool {
	return f.Key == chatKey || strings.HasPrefix(f.Key, memberPrefix) && !strings.HasPrefix(f.Key, memberKey(string(status.SeatMember), ""))
}

// earlier returns as much of a fact as was surely so at a time by the host's clock. The log
// has no history, so that is all that a newcomer can be shown of one that has changed since.
func (l *lag) earlier(f gossip.Fact, then time.Time) []gossip.Fact {
	match, billing := &pb.MatchFact{}, &pb.Billing{}
	switch round, ok := readListing(f); {
	case f.Key == MatchKey && proto.Unmarshal(f.Value, match) == nil:
		f.Value = pb.Marshal(&pb.MatchFact{Seats: match.Seats})
	case f.Key == BillingKey && proto.Unmarshal(f.Value, billing) == nil:
		f.Value = pb.Marshal(withoutScore(billing))
	case strings.HasPrefix(f.Key, pairingPrefix):
		return l.earlierPairing(f, then)
	case IsListing(f.Key) && ok && l.wasListed(round.RoundFact, then):
		round.End, round.Final, round.Conflict = nil, nil, 0
		f.Value = pb.Marshal(round.RoundFact)
	default:
		return nil
	}
	return []gossip.Fact{f}
}

// earlierPairing needs a round to show that the match was listed: it may have been made long before.
func (l *lag) earlierPairing(f gossip.Fact, then time.Time) []gossip.Fact {
	p, ok := readPairing(f)
	p.Rounds = slices.DeleteFunc(p.Rounds, func(round *pb.RoundFact) bool { return !l.wasListed(round, then) })
	if !ok || len(p.Rounds) == 0 {
		return nil
	}
	p.Match, p.Billing = &pb.MatchFact{Seats: p.Match.GetSeats()}, withoutScore(p.Billing)
	return []gossip.Fact{PairingFact(p.Pairing)}
}

func withoutScore(b *pb.Billing) *pb.Billing {
	return &pb.Billing{Title: b.GetTitle(), BestOf: b.GetBestOf()}
}

func (l *lag) wasListed(round *pb.RoundFact, then time.Time) bool {
	return !time.UnixMilli(round.AirsUnixMs).Add(-l.lead).After(then)
}

func (l *lag) takeDue() (due []gossip.Fact) {
	for len(l.waiting) > 0 && time.Until(l.waiting[0].due) <= 0 {
		due, l.waiting = append(due, l.waiting[0].Fact), l.waiting[1:]
	}
	return due
}

func (l *lag) run(ctx context.Context) {
	for {
		queued, wait := l.queued.Next(), l.behind
		l.mu.Lock()
		if l.shown.Apply(l.takeDue()); len(l.waiting) > 0 {
			wait = time.Until(l.waiting[0].due)
		}
		l.mu.Unlock()
		if !task.Pause(ctx, wait, queued) {
			return
		}
	}
}
