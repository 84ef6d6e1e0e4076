package rounds

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file keeps what spectators are told of each play up to date.

// startTogether is how soon after a same-game round's first play another is listed at once.
// One that starts later is news of the game, and waits at the gate.
const startTogether = 10 * time.Second

// list returns the plays that are due for their archives.
func (r *Rounds) list() (due []*plays.Play, err error) {
	m, first := r.match, map[string]uint32{} // by seat, the lowest round that is not off the air
	for _, p := range r.table.Live() {
		if n := p.Number(); n != 0 && !p.Finished() {
			first[p.Seat] = min(cmp.Or(first[p.Seat], n), n)
		}
	}
	for _, p := range r.table.Live() {
		c, number := p.Copy(), p.Number()
		if c == nil || number == 0 {
			r.giveUp(p)
			continue
		}
		behind := first[p.Seat] != 0 && first[p.Seat] < number
		if m.Terms.SameGame {
			behind = number > 1 && r.game(number-1).GetEnd() == nil
		}
		// A pause in a round that is yet to come says that this one has ended.
		c.Feed.Hold(c.IsPaused() && p.Fact() != nil && !behind)
		if failed := r.checkCopy(p); failed != nil {
			err = failed
			continue
		}
		if r.listPlay(p, behind); p.Fact() != nil && (!p.Finished() || r.lacksArchive(p)) && c.Over() {
			due = append(due, p)
		}
	}
	return due, err
}

func (r *Rounds) listPlay(p *plays.Play, behind bool) {
	c, old := p.Copy(), p.Fact()
	_, spread, _ := c.Progress()
	if old == nil {
		// That a round has begun says that the one before it is over, so unless that
		// is off the air, the news waits at the gate like a block.
		if r.roster.HeldBack(p.Seat) { // its name is news too, even to our own screens
			return
		}
		behind = behind || r.match.Airing.Spoils(p.Seat) || c.Terms.SameGame && r.startedLate(p)
		if !behind || spread > 0 || c.Uptime()-c.LoadedAt >= c.Terms.Delay {
			r.tell(p, p.Opening(c))
		}
		return
	}
	// "Cut short" is provisional: it is withdrawn when more blocks pass the gate.
	goesOn := old.End != nil && !c.Store.Have().Intersect(blocks.Span(1, spread)).Minus(programme.Stored(old.End)).Empty()
	if conflict := c.Conflicting(); goesOn || conflict > old.Conflict {
		fact := proto.CloneOf(old)
		if fact.Conflict = max(old.Conflict, conflict); goesOn {
			fact.End = nil
		}
		r.tell(p, fact)
	}
}

func (r *Rounds) startedLate(p *plays.Play) bool {
	first := r.table.At("", p.Number())[0].Copy()
	return first == nil || p.Copy().LoadedAt-first.LoadedAt > startTogether
}

func (r *Rounds) tell(p *plays.Play, fact *pb.RoundFact) {
	var produced time.Time
	if p.Fact() == nil {
		produced = p.Copy().Play.Started
	}
	p.SetFact(fact)
	r.publish(fact, produced)
}

// tellEnd lists a play as off the air.
func (r *Rounds) tellEnd(p *plays.Play, end *pb.RoundEnd) {
	fact := proto.CloneOf(p.Fact())
	fact.End = end
	r.tell(p, fact)
}

// withdraw marks the plays that were cut short before their tickets were withdrawn. Their
// players may still be feeding spectators, who have yet to be told.
func (r *Rounds) withdraw() {
	if head := r.match.Store.Head(); head != r.head {
		r.head = head
		for _, p := range r.table.All() {
			if end := p.Fact().GetEnd(); end.GetProblem() == "" || end.Withdrawn {
				continue
			}
			if play, err := blocks.ParsePlay(p.Fact().Opening); err == nil && !r.match.Seated(play) {
				end := proto.CloneOf(p.Fact().End)
				end.Withdrawn = true
				r.tellEnd(p, end)
			}
		}
	}
}

// sharePauses lets a play drain whose player has vanished while paused. In a same-game
// round, a seat that has stopped is held for as long as another is, or its copy would
// show the present.
func (r *Rounds) sharePauses() {
	games := map[uint32][]*plays.Play{}
	for _, p := range r.table.Live() {
		if p.Copy() == nil {
			continue
		}
		if number := cmp.Or(p.Number(), p.Adds()); r.match.Terms.SameGame && number != 0 {
			games[number] = append(games[number], p)
		} else if paused, _ := p.Copy().Motion(); !paused {
			p.Copy().Hold(false)
		}
	}
	for number, all := range games {
		pausing := slices.DeleteFunc(slices.Clone(all), func(p *plays.Play) bool {
			paused, _ := p.Copy().Motion()
			return !paused || r.judge.WentOnWithout(number, p)
		})
		for _, p := range all {
			paused, running := p.Copy().Motion()
			p.Copy().Hold(slices.Contains(pausing, p) || len(pausing) > 0 && !paused && !running)
		}
	}
}
