package rounds

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/archives"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file is rounds that the organiser strikes out. Their keys stop at once. In all else they
// run their course, and so keep their numbers and get their archives.

// voidNotice is how long before a void round's first key would come its spectators are told at
// the latest. A player who has not heard may still release that.
const voidNotice = 2 * time.Second

// Void strikes out a round of some channels.
func (r *Rounds) Void(channels []string, number int) (err error) {
	if !r.do(func() { err = r.void(channels, uint32(number)) }) {
		return fault.ErrClosed
	}
	return err
}

func (r *Rounds) void(channels []string, number uint32) error {
	m := r.match
	if channels = slices.DeleteFunc(channels, func(channel string) bool { return len(r.table.At(channel, number)) == 0 }); len(channels) == 0 {
		return fault.Invalid("there is no such round %d in the match %q: look at its rounds, and choose one that has begun", number, m.Terms.Name)
	}
	if err := r.checkOneGame(channels, number); err != nil {
		return err
	}
	if err := r.commit(); err != nil { // its number must be on the disk
		return err
	}
	awaits, _ := m.Airing.Unaired()
	err := m.Writer.Update(func(b *store.Batch) error {
		b.Head = proto.CloneOf(m.Store.Head())
		for _, channel := range channels {
			if r.table.VoidAt(channel, number) == nil {
				b.Head.Voids = append(b.Head.Voids, r.newVoid(channel, number))
				b.Events.Private("voiding", channel, number, "R%s is void, and its keys have stopped.", programme.NameRound(channel, int(number))[1:])
			}
		}
		if len(b.Head.Voids) > ticket.MaxVoids {
			return fault.Invalid("the match has %d void rounds, which is the limit: create a new one", ticket.MaxVoids)
		}
		awaits = slices.DeleteFunc(awaits, func(a *pb.Recorded) bool { return isIn(b.Head.Voids, a.Play) })
		for _, v := range b.Head.Voids[len(m.Store.Head().Voids):] {
			v.Awaits = awaits
		}
		return nil
	})
	r.stopVoidKeys()
	m.Wake.Raise()
	return err
}

// checkOneGame refuses a number that means different games for different seats, as it does after
// a substitute has come, or a false start that only one seat recorded.
func (r *Rounds) checkOneGame(channels []string, number uint32) error {
	if !slices.ContainsFunc(channels, func(channel string) bool { return r.table.VoidAt(channel, number) == nil }) {
		return nil
	}
	for _, ahead := range channels {
		own, next := r.airs(ahead, number), r.airs(ahead, number+1)
		for _, behind := range channels {
			if at := r.airs(behind, number); !own.IsZero() && !next.IsZero() && !at.IsZero() && at.Sub(next).Abs() < at.Sub(own).Abs() {
				return fault.Invalid("round %d of %s is a later game than round %[1]d of %[3]s, and a void cannot be undone: name one player at a time", number, behind, ahead)
			}
		}
	}
	return nil
}

// airs returns when a round's first key is due, or zero if that is not known.
func (r *Rounds) airs(channel string, number uint32) time.Time {
	for _, p := range r.table.At(channel, number) {
		if ms := p.Fact().GetAirsUnixMs(); ms != 0 {
			return time.UnixMilli(ms)
		} else if c := p.Copy(); c != nil {
			return c.Airs()
		}
	}
	return time.Time{}
}

func isIn(voids []*pb.Void, play []byte) bool {
	return slices.ContainsFunc(voids, func(v *pb.Void) bool {
		return slices.ContainsFunc(v.Plays, func(p *pb.PlayEntry) bool { return bytes.Equal(p.Id, play) })
	})
}

func (r *Rounds) newVoid(channel string, number uint32) *pb.Void {
	v := &pb.Void{Seat: channel, Number: number, UnixMs: r.match.Now().UnixMilli()}
	for _, p := range r.table.At(channel, number) {
		v.Plays = append(v.Plays, &pb.PlayEntry{Id: p.ID[:], Seat: p.Seat})
	}
	return v
}

func (r *Rounds) stopVoidKeys() {
	for _, p := range r.table.Live() {
		if c := p.Copy(); c != nil && !c.Void.Load() && r.table.VoidOf(p) != nil {
			c.DeclareVoid()
		}
	}
}

// tellVoids tells each audience once that spoils nothing, or once they would miss the round.
func (r *Rounds) tellVoids() {
	m := r.match
	r.stopVoidKeys()
	for _, v := range m.Store.Head().Voids {
		first := r.table.Get([32]byte(v.Plays[0].Id))
		if first == nil || r.draft.IsVoid(v.Seat, int(first.Number())) {
			continue
		}
		round, plays := programme.Key{Seat: v.Seat, Number: int(first.Number())}, r.table.At(v.Seat, first.Number())
		fact := programme.VoidFact(round)
		if m.Airing.HasAired(v.Awaits, base.Casters) || isMissed(plays, m.Terms.CasterDelay()) {
			r.hooks.Foretell(fact)
		}
		if !m.Airing.HasAired(v.Awaits, base.Spectators) && !isMissed(plays, m.Terms.Delay-min(voidNotice, m.Terms.Lead)) {
			continue
		}
		paths := r.table.Archives(first)
		if err := archives.MarkVoid(paths[len(paths)-1], first.ID); err != nil {
			m.Logger.Warn("An export of the match may include a void round.", "round", first.Number(), "error", err)
		}
		r.batch.Publish(fact)
		r.draft.Apply([]gossip.Fact{fact})
		r.batch.Events.Public("void", round.Seat, first.Number(), "R%s is void.", programme.NameRound(round.Seat, round.Number)[1:])
		if first.Finished() {
			r.publish(first.Fact(), time.Time{})
		}
	}
}

// isMissed reports whether an audience is waiting for keys of a round that will not come.
func isMissed(round []*plays.Play, delay time.Duration) bool {
	return slices.ContainsFunc(round, func(p *plays.Play) bool {
		c := p.Copy()
		if c == nil || p.Finished() {
			return false
		}
		aged, _ := c.Aged(delay)
		return aged > 0
	})
}

// takeUpVoids adds to a restored host's state the voids that its log has gained.
func (r *Rounds) takeUpVoids() error {
	m := r.match
	defer r.stopVoidKeys()
	return m.Writer.Update(func(b *store.Batch) error {
		for _, round := range m.Programme.Voids() {
			r.draft.Apply([]gossip.Fact{programme.VoidFact(round)})
			if number := uint32(round.Number); len(r.table.At(round.Seat, number)) > 0 && r.table.VoidAt(round.Seat, number) == nil {
				b.Head = cmp.Or(b.Head, proto.CloneOf(m.Store.Head()))
				b.Head.Voids = append(b.Head.Voids, r.newVoid(round.Seat, number))
			}
		}
		return nil
	})
}
