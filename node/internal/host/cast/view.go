package cast

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/replica"
	"github.com/delaycast/delaycast/node/internal/host/samegame"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// A view is the match log's rounds as of the casters' delay, and their judge's audience.
type view struct {
	casters *Casters
	match   *base.Match
	judge   *samegame.Judge

	told  map[*plays.Play]*pb.RoundFact
	games map[uint64]*pb.RoundFact
	// listed has the keys of the rounds and plays, and the cursors how far the log has been read.
	listed                  map[string]bool
	logCursor, roundsCursor uint64
	// outline is the log's fact of the match, and said what casters were last told of it and of members.
	outline []byte
	said    map[string]string
	seats   []string
	// news is shown once batch is on the disk.
	news  map[string]*pb.CastFact
	batch store.Batch
}

func newView(c *Casters, games map[uint64]*pb.RoundFact) *view {
	v := &view{casters: c, match: c.match, games: games, listed: map[string]bool{}, said: map[string]string{}, news: map[string]*pb.CastFact{}}
	maps.DeleteFunc(games, func(_ uint64, game *pb.RoundFact) bool { return len(game.Legs) == 0 })
	v.judge = samegame.NewJudge(c.match, c.table, v, true)
	v.told = map[*plays.Play]*pb.RoundFact{}
	return v
}

// restart has every round listed anew, since numbers may have moved.
func (v *view) restart(replaced []uint32) {
	for _, number := range replaced {
		v.judge.Forget(number)
		delete(v.games, uint64(number))
		v.batch.CastGame(number, nil)
	}
	for key := range v.listed {
		v.news[key] = &pb.CastFact{Key: key}
	}
	clear(v.listed)
	clear(v.told)
	v.roundsCursor = 0
}

func (v *view) Round(number uint32) *pb.RoundFact { return v.games[uint64(number)] }

func (v *view) Told(p *plays.Play) *pb.RoundFact { return v.told[p] }

func (v *view) Open(p *plays.Play) { v.casters.opener.Open(p) }

func (v *view) Introduce(p *plays.Play) { v.listPlay(p) }

func (v *view) Tell(game *pb.RoundFact) {
	v.games[uint64(game.Number)] = game
	v.batch.CastGame(game.Number, game)
	v.list(game)
}

func (v *view) list(fact *pb.RoundFact) {
	key := programme.RoundKey(fact)
	v.listed[key], v.news[key] = true, &pb.CastFact{Key: key, Value: pb.Marshal(fact), HostUnixMs: v.match.Now().UnixMilli()}
}

// step returns the blocks that are due, and how soon it should run again.
func (v *view) step() (due map[*replica.Copy]uint64, wait time.Duration, err error) {
	terms := v.match.Terms
	v.readLog()
	due, wait = map[*replica.Copy]uint64{}, tick
	onAir := map[string]uint32{} // the lowest round in each channel
	for _, p := range v.casters.table.Live() {
		c, number, channel := p.Copy(), p.SavedNumber(), terms.Channel(p.Seat)
		if number == 0 || c == nil && p.Fact() == nil {
			continue
		}
		behind := onAir[channel] != 0 && onAir[channel] < number
		if c != nil {
			_, next := c.Aged(terms.CasterDelay())
			castable := c.Castable()
			// That a round has begun says that the one before it is over.
			if wait = min(wait, next); v.told[p] == nil && (behind || v.match.Airing.Spoils(p.Seat) || !slices.Contains(v.seats, p.Seat)) && castable == 0 && c.Uptime()-c.LoadedAt < terms.CasterDelay() {
				continue
			}
			if !c.Void.Load() {
				due[c] = castable
			}
		}
		if v.listPlay(p); v.told[p].GetEnd() == nil && !behind {
			onAir[channel] = number
		}
	}
	if terms.SameGame {
		var ending []samegame.Ending
		ending, err = v.judge.Step()
		for _, e := range ending {
			v.judge.End(e, programme.FinalProblem(e.Fact.Final))
		}
	}
	return due, wait, err
}

// readLog passes on what has changed in the log, but for what casters know better. It reads the
// rounds last, so that the match is never closed before they have ended.
func (v *view) readLog() {
	var facts []gossip.Fact
	facts, v.logCursor, _ = v.match.Net.Log().Changes(v.logCursor)
	for _, f := range facts {
		if f.Key == programme.MatchKey {
			v.outline = f.Value
		} else if f.Key != assets.Key && !programme.IsListing(f.Key) {
			delete(v.said, f.Key)
			v.news[f.Key] = &pb.CastFact{Key: f.Key, Value: f.Value, HostUnixMs: f.Received.UnixMilli()}
		}
	}
	v.listSeats()
	if v.roundsCursor == 0 {
		for _, game := range v.games {
			v.list(game)
			v.judge.Adopt(game.Number)
		}
	}
	var listings []programme.Listing
	listings, v.roundsCursor = v.match.Programme.Listings(v.roundsCursor)
	for _, l := range listings {
		if p := v.casters.table.Of(l); p != nil && l.End != nil {
			v.listPlay(p)
		} else if l.End != nil && (l.Seat != "" || v.Round(l.Number) == nil) {
			v.list(l.RoundFact)
		}
	}
}

// listSeats tells of those that have come or gone as of the casters' delay, who must be able to cast a substitute.
func (v *view) listSeats() {
	say := func(f gossip.Fact) {
		if v.said[f.Key] != string(f.Value) {
			v.said[f.Key], v.news[f.Key] = string(f.Value), &pb.CastFact{Key: f.Key, Value: f.Value, HostUnixMs: v.match.Now().UnixMilli()}
		}
	}
	early, outline, match := v.casters.early(), v.outline, &pb.MatchFact{}
	if proto.Unmarshal(outline, match) == nil && len(early.Members) > 0 {
		match.Seats = early.Order
		outline = pb.Marshal(match)
	}
	v.seats = match.Seats
	for _, who := range early.Members {
		say(programme.MemberFact(who))
	}
	say(gossip.Fact{Key: programme.MatchKey, Value: outline})
}

// listPlay brings a play's fact up to date.
func (v *view) listPlay(p *plays.Play) {
	terms, c, public, old := v.match.Terms, p.Copy(), p.Fact(), v.told[p]
	from, airs := old, old.GetAirsUnixMs()
	if len(old.GetOpening()) == 0 { // it is new, or was listed as lost
		if from = public; c != nil && len(public.GetOpening()) == 0 {
			from = p.Opening(c)
		}
		airs = from.GetAirsUnixMs() - (terms.Delay - terms.CasterDelay()).Milliseconds()
	}
	if from == nil {
		return
	}
	fact := &pb.RoundFact{
		Seat: from.Seat, Number: from.Number, Opening: from.Opening, Play: from.Play, AirsUnixMs: airs, Conflict: public.GetConflict(), End: public.GetEnd(),
	}
	if c != nil {
		fact.Conflict = c.Conflicting()
		if have := c.Store.Have(); fact.End == nil || !have.Minus(programme.Stored(fact.End)).Empty() {
			if fact.End = nil; c.OverFor(c.Castable(), terms.CasterDelay()) {
				fact.End = &pb.RoundEnd{Held: have.Pack(), Withdrawn: c.Withdrawn()}
				if !c.Recording().Confirmed {
					fact.End.Problem = "it is cut short"
				}
			}
		}
	}
	if v.told[p] = fact; !proto.Equal(fact, old) {
		v.list(fact)
	}
}

// save returns the news, once the rounds among it are on the disk.
func (v *view) save() (news map[string]*pb.CastFact, err error) {
	if !v.batch.IsEmpty() {
		if err := v.match.Writer.Commit(&v.batch); err != nil {
			return nil, err
		}
	}
	news, v.news = v.news, map[string]*pb.CastFact{}
	return news, nil
}
