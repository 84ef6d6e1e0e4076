package programme

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/changes"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// A Programme is what a match's facts say now. It is safe for concurrent use. Two calls may
// see different moments, so ask whether the match is closed before asking for its rounds.
type Programme struct {
	log     *gossip.Log // nil if the facts are given to Apply
	changed task.Signal
	lag     *lag // nil unless the spectator stays behind

	mu       sync.Mutex
	cursor   uint64
	outdated <-chan struct{}
	match    *pb.MatchFact
	billing  *pb.Billing
	chat     *chatpb.Rules
	disowned bool
	// listings, members, pairings and onAir are by the log's keys, which the other maps lead to.
	listings  map[string]Listing
	members   map[string]Entry
	pairings  map[string]Pairing
	onAir     map[string]bool
	rounds    map[Key]string
	plays     map[int][]string
	openings  map[string]string
	voids     []Key
	withRound []string // the seats that have one
	changes   changes.List[string]
}

// A Key names a round. In a same-game match it has no seat.
type Key struct {
	Seat   string
	Number int
}

// New returns a programme that is never behind a log. With nil it has only what is applied.
func New(log *gossip.Log) *Programme {
	return &Programme{
		log: log, match: &pb.MatchFact{}, listings: map[string]Listing{}, members: map[string]Entry{}, onAir: map[string]bool{},
		rounds: map[Key]string{}, plays: map[int][]string{}, openings: map[string]string{}, pairings: map[string]Pairing{},
	}
}

// Read returns the programme that some facts make.
func Read(facts []gossip.Fact) *Programme {
	p := New(nil)
	p.Apply(facts)
	return p
}

// lock also takes in what the log has gained.
func (p *Programme) lock() {
	p.mu.Lock()
	if p.log != nil && (p.outdated == nil || task.IsClosed(p.outdated)) {
		var facts []gossip.Fact
		facts, p.cursor, p.outdated = p.log.Changes(p.cursor)
		p.apply(facts)
	}
}

// Follow takes in each of the log's changes at once, until ctx ends. Without it they wait
// for the next question, and so does [Programme.Changed].
func (p *Programme) Follow(ctx context.Context) {
	for {
		p.lock()
		outdated := p.outdated
		p.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-outdated:
		}
	}
}

// Changed returns a channel that the next change closes.
func (p *Programme) Changed() <-chan struct{} { return p.changed.Next() }

// Apply takes in facts, all at once. One without a value removes its key.
func (p *Programme) Apply(facts []gossip.Fact) {
	p.lock()
	defer p.mu.Unlock()
	p.apply(facts)
}

func (p *Programme) apply(facts []gossip.Fact) {
	for _, f := range facts {
		switch {
		case f.Key == MatchKey:
			if p.match = (&pb.MatchFact{}); proto.Unmarshal(f.Value, p.match) != nil {
				p.match.Reset()
			}
			p.match.Seats = slices.DeleteFunc(p.match.Seats, func(s string) bool { return names.Check(s) != nil })
		case strings.HasPrefix(f.Key, memberPrefix):
			delete(p.members, f.Key)
			if who := (&pb.MemberFact{}); proto.Unmarshal(f.Value, who) == nil && names.Check(who.Name) == nil {
				p.members[f.Key] = Entry{who, f.Received}
			}
		case f.Key == chatKey:
			if p.chat = (&chatpb.Rules{}); proto.Unmarshal(f.Value, p.chat) != nil {
				p.chat = nil
			}
		case f.Key == BillingKey:
			if p.billing = (&pb.Billing{}); proto.Unmarshal(f.Value, p.billing) != nil {
				p.billing = nil
			}
		case strings.HasPrefix(f.Key, pairingPrefix):
			delete(p.pairings, f.Key)
			if pairing, ok := readPairing(f); ok {
				p.pairings[f.Key] = pairing
			}
		case strings.HasPrefix(f.Key, voidPrefix):
			p.applyVoid(f)
		case IsListing(f.Key):
			p.unlist(f.Key)
			if l, ok := readListing(f); ok {
				p.list(f.Key, l)
			}
			p.changes.Add(f.Key)
		}
	}
	if p.lag != nil {
		p.lag.take(facts)
	}
	if len(facts) > 0 {
		p.changed.Raise()
	}
}

func (p *Programme) list(key string, l Listing) {
	if p.listings[key] = l; l.End == nil {
		p.onAir[key] = true
	}
	if len(l.Opening) > 0 {
		p.openings[string(l.Opening)] = key
	}
	if len(l.Play) > 0 {
		p.plays[int(l.Number)] = append(p.plays[int(l.Number)], key)
		return
	}
	if p.rounds[l.Key()] = key; l.Seat != "" && !slices.Contains(p.withRound, l.Seat) {
		p.withRound = append(p.withRound, l.Seat)
	}
}

func (p *Programme) unlist(key string) {
	l, ok := p.listings[key]
	if !ok {
		return
	}
	delete(p.listings, key)
	delete(p.onAir, key)
	if p.openings[string(l.Opening)] == key {
		delete(p.openings, string(l.Opening))
	}
	if len(l.Play) > 0 {
		p.plays[int(l.Number)] = slices.DeleteFunc(p.plays[int(l.Number)], func(other string) bool { return other == key })
	} else if p.rounds[l.Key()] == key {
		delete(p.rounds, l.Key())
	}
}

// Disown marks the match as deleted, whatever its facts say.
func (p *Programme) Disown() {
	p.lock()
	defer p.mu.Unlock()
	if p.disowned = true; p.lag != nil {
		p.lag.shown.Disown()
	}
	p.changed.Raise()
}

// Match returns the match's own fact, which must not be changed.
func (p *Programme) Match() *pb.MatchFact {
	p.lock()
	defer p.mu.Unlock()
	return p.match
}

// Closed reports whether every round is off the air, and no more will come.
func (p *Programme) Closed() bool { return p.Match().Closed || p.Deleted() }

// Deleted reports whether nothing more of the match can be had.
func (p *Programme) Deleted() bool {
	p.lock()
	defer p.mu.Unlock()
	return p.disowned || p.match.Deleted
}

// Seats returns those that can be watched. A caster hears of a new seat's round before the
// match's fact has the seat.
func (p *Programme) Seats() []string {
	p.lock()
	defer p.mu.Unlock()
	seats := append([]string{}, p.match.Seats...)
	for _, seat := range p.withRound {
		if !slices.Contains(p.match.Seats, seat) {
			seats = append(seats, seat)
		}
	}
	return seats
}

// Find returns a round.
func (p *Programme) Find(seat string, number int) (Listing, bool) {
	p.lock()
	defer p.mu.Unlock()
	return p.find(seat, number)
}

func (p *Programme) find(seat string, number int) (Listing, bool) {
	l, ok := p.listings[p.rounds[Key{seat, number}]]
	return l, ok
}

// PlaysOf returns the plays of a same-game round, in order of seat.
func (p *Programme) PlaysOf(number int) []Listing {
	p.lock()
	defer p.mu.Unlock()
	return p.under(p.plays[number])
}

// Refresh returns what is now said of the play that l is of. After a restore, that may
// be under another number.
func (p *Programme) Refresh(l Listing) (Listing, bool) {
	p.lock()
	defer p.mu.Unlock()
	if now, ok := p.find(l.Seat, int(l.Number)); ok && bytes.Equal(now.Opening, l.Opening) {
		return now, true
	}
	now, ok := p.listings[p.openings[string(l.Opening)]]
	return now, ok
}

// Current returns the seat's round that is on the air, else the next to come, or
// the first if no more will come. It is never a void one.
func (p *Programme) Current(seat string) int {
	closed := p.Closed()
	p.lock()
	defer p.mu.Unlock()
	first := 0
	for number := 1; ; number++ {
		if slices.Contains(p.voids, Key{seat, number}) {
			continue
		}
		switch l, ok := p.find(seat, number); {
		case !ok && closed:
			return cmp.Or(first, number)
		case !ok || l.End == nil:
			return number
		}
		first = cmp.Or(first, number)
	}
}

// Listings returns the rounds and plays that have changed since a cursor or are not yet off
// the air, by seat and number, and the next cursor. With 0 it returns all.
func (p *Programme) Listings(cursor uint64) ([]Listing, uint64) {
	p.lock()
	defer p.mu.Unlock()
	keys, next := p.changes.Since(cursor)
	return p.under(slices.AppendSeq(keys, maps.Keys(p.onAir))), next
}

// OnAir returns the rounds and plays that are not yet off the air.
func (p *Programme) OnAir() []Listing {
	p.lock()
	defer p.mu.Unlock()
	return p.under(slices.Collect(maps.Keys(p.onAir)))
}

// under returns what is listed under some keys, by seat and number.
func (p *Programme) under(keys []string) (found []Listing) {
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if l, ok := p.listings[key]; ok {
			found = append(found, l)
		}
	}
	slices.SortStableFunc(found, func(a, b Listing) int { return cmp.Or(cmp.Compare(a.Seat, b.Seat), cmp.Compare(a.Number, b.Number)) })
	return found
}
