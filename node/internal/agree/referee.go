package agree

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"hash"
	"io"
	"math"
	"slices"

	"github.com/delaycast/delaycast/keys"
)

// MaxLegs bounds a round's legs. Past it, the round ends with the play being followed.
const MaxLegs = 1024

// A Digest is the start of the SHA-256 of a body's first bytes.
type Digest [16]byte

func sum(h hash.Hash) Digest { return Digest(h.Sum(nil)) }

func (d Digest) masked(key keys.Key) Digest {
	mask := sha256.Sum256(append([]byte("delaycast/1/leg"), key[:]...))
	subtle.XORBytes(d[:], d[:], mask[:len(d)])
	return d
}

// A Leg says: from Offset in the body, follow Play.
type Leg struct {
	Play   [32]byte
	Offset uint64
	// Digest is of the body before Offset. Unless Proof is 0, it is masked with the key
	// of that block of Play: a leg is published a lead before its bytes may be read,
	// and a bare digest would let guesses at them be tested.
	Digest Digest
	Proof  uint64
	// Reading starts at Block, which is at BlockOffset in the body.
	Block, BlockOffset uint64
	// Left is the last block that is needed of the play before.
	Left uint64
}

// A Chunk is the body's bytes in one block.
type Chunk struct {
	Number uint64
	Body   []byte
	// Clean says that reading can start at the block and lose no record that ends in
	// it, and nothing of the tail or of an aside.
	Clean bool
	// Asides says that the play has had any.
	Asides bool
	// Last ends the play; Problem then says why that is not the end of the game.
	Last    bool
	Problem string
	// Head is the digest of the play's head so far. With Last, Rewrites is that of what
	// the play's rewrites come to, or zero if it has none.
	Head, Rewrites Digest
}

// A Source is one play, as far as the host has it.
type Source interface {
	// Read returns the next block's chunk, or false if that block has not come.
	Read() (Chunk, bool)
	// Key returns a block's key.
	Key(block uint64) keys.Key
	// Due reports whether a block has passed the gate, and can wait no longer.
	Due(block uint64) bool
	// Overdue reports whether the blocks of the next two intervals have too.
	Overdue(block uint64) bool
	// Silent reports that nothing has come for the repair window, and Gone that
	// nothing more is expected.
	Silent() bool
	Gone() bool
	// Length returns how long the body is, as far as the host has it, and whether it
	// has ended.
	Length() (length uint64, ended bool)
	// Whole reports whether that is with the end of the game.
	Whole() bool
}

// A Copy is one play before the referee.
type Copy struct {
	Play [32]byte
	// Seat is its place among the match's seats. A seat has one vote.
	Seat   int
	Source Source

	// Diverged says that the copy parts from the round at the offset At, in Block.
	// With Tie, it lost no vote, only a tie.
	Diverged, Tie bool
	At, Block     uint64
	// Doomed says that it was found to diverge at At before a restart. That stands.
	Doomed bool

	chunk  Chunk  // its Body is what has not been compared yet
	offset uint64 // where that starts
	// start is the latest block from which reading can begin, at startOffset.
	start, startOffset uint64
	used               uint64 // the block of the last byte that agreed
}

func (c *Copy) ended() bool { return c.chunk.Last && len(c.chunk.Body) == 0 }

// Final is where a round ends.
type Final struct {
	Length uint64
	// Whole says that the game ended there. Otherwise Problem is the recorder's
	// reason, or empty if it vanished.
	Whole   bool
	Problem string
	// Rewritten says that it ends with the rewrites of the last leg's play.
	Rewritten bool
}

// A Spool holds the body that has been agreed on, for the copies that lag.
type Spool interface {
	io.ReaderAt
	io.WriterAt
}

// A Referee decides one round. It is not safe for concurrent use.
type Referee struct {
	Copies []*Copy
	Legs   []Leg

	spool  Spool
	length uint64 // of the agreed body
	digest hash.Hash
	end    uint64 // where it is bound to end; MaxUint64 while that is open
}

// NewReferee returns a referee that is bound by legs, of which there is at least one.
func NewReferee(spool Spool, legs []Leg) *Referee {
	return &Referee{Legs: slices.Clone(legs), spool: spool, digest: sha256.New(), end: math.MaxUint64}
}

// EndAt binds the referee to an end that has been called whole. No copy takes the round
// further, and there are no more legs.
func (r *Referee) EndAt(length uint64) { r.end = length }

// Step decides every byte that is due, and returns the round's end if it has come.
// Bytes are decided no sooner, so that each vote has all the copies it can get.
// With impatient, seats that neither go on nor end are not waited for.
func (r *Referee) Step(impatient bool) (*Final, error) {
	for {
		var voters []*Copy
		for _, c := range r.Copies {
			if err := r.catchUp(c); err != nil {
				return nil, err
			}
			if !c.Diverged && len(c.chunk.Body) > 0 {
				voters = append(voters, c)
			}
		}
		kept := r.kept()
		over := kept != nil && kept.ended() && kept.chunk.Problem == "" && kept.offset == r.length
		switch {
		case r.length >= r.end, over && kept.Source.Due(kept.chunk.Number):
			return &Final{Length: r.length, Whole: true}, nil
		case over:
			return nil, nil
		case len(voters) == 0:
			return r.final(impatient), nil
		case !isDue(voters, kept):
			return nil, nil
		}
		winners, limit := r.vote(voters)
		if len(winners) == 0 {
			return nil, nil
		}
		if err := r.settle(voters, winners, limit); err != nil {
			return nil, err
		}
	}
}

// kept returns the copy being followed if it has asides. The round is that seat's own file only
// while no other is turned to, so it is left only when it fails.
func (r *Referee) kept() *Copy {
	i := slices.IndexFunc(r.Copies, r.followed)
	if _, limit := r.binding(); i < 0 || limit != math.MaxUint64 || r.Copies[i].Diverged || !r.Copies[i].chunk.Asides {
		return nil
	}
	return r.Copies[i]
}

// isDue reports whether the voters' next byte can wait no longer. It waits a little for a kept copy that lags.
func isDue(voters []*Copy, kept *Copy) bool {
	lags := kept != nil && len(kept.chunk.Body) == 0 && !kept.ended() && !kept.Source.Silent() && !kept.Source.Gone()
	return slices.ContainsFunc(voters, func(c *Copy) bool {
		return c.Source.Due(c.chunk.Number) && (!lags || c.Source.Overdue(c.chunk.Number) || c.Source.Gone())
	})
}

// Length returns how much of the body has been agreed on.
func (r *Referee) Length() uint64 { return r.length }

// Digest returns the digest of that.
func (r *Referee) Digest() Digest { return sum(r.digest) }

// catchUp reads a copy until it has bytes beyond the agreed body, or has no more.
func (r *Referee) catchUp(c *Copy) error {
	for !c.Diverged {
		if c.Doomed {
			c.chunk.Body = c.chunk.Body[:min(uint64(len(c.chunk.Body)), c.At-min(c.offset, c.At))]
			c.Diverged = c.offset >= c.At
		}
		if c.Diverged || c.ended() {
			break
		}
		if len(c.chunk.Body) == 0 {
			chunk, ok := c.Source.Read()
			if !ok {
				return nil
			}
			if c.chunk = chunk; chunk.Clean {
				c.start, c.startOffset = chunk.Number, c.offset
			}
			continue
		}
		if c.offset == r.length {
			return nil
		}
		agreed := make([]byte, min(uint64(len(c.chunk.Body)), r.length-c.offset))
		if _, err := r.spool.ReadAt(agreed, int64(c.offset)); err != nil {
			return err
		}
		same := common(agreed, c.chunk.Body)
		if c.advance(same); same < len(agreed) {
			c.diverge(false)
		}
	}
	return nil
}

func (c *Copy) advance(n int) {
	if n > 0 {
		c.chunk.Body, c.offset, c.used = c.chunk.Body[n:], c.offset+uint64(n), c.chunk.Number
	}
}

func (c *Copy) diverge(tie bool) {
	c.Diverged, c.Tie, c.At, c.Block, c.chunk.Body = true, tie, c.offset, c.chunk.Number, nil
}

func common(a, b []byte) int {
	n := min(len(a), len(b))
	if bytes.Equal(a[:n], b[:n]) {
		return n
	}
	i := 0
	for a[i] == b[i] {
		i++
	}
	return i
}

// settle adds to the body the bytes on which all the winners agree.
func (r *Referee) settle(voters, winners []*Copy, limit uint64) error {
	agreed := winners[0].chunk.Body
	for _, c := range winners[1:] {
		agreed = agreed[:common(agreed, c.chunk.Body)]
	}
	agreed = agreed[:min(uint64(len(agreed)), limit)]
	if _, err := r.spool.WriteAt(agreed, int64(r.length)); err != nil {
		return err
	}
	if limit == math.MaxUint64 {
		r.follow(winners)
	}
	for _, side := range sidesOf(voters) {
		if side[0].chunk.Body[0] == agreed[0] {
			continue
		}
		for _, c := range side {
			c.diverge(votes(side) == votes(winners))
		}
	}
	for _, c := range winners {
		c.advance(len(agreed))
	}
	r.digest.Write(agreed)
	r.length += uint64(len(agreed))
	return nil
}

func (r *Referee) followed(c *Copy) bool { return c.Play == r.Legs[len(r.Legs)-1].Play }

// follow starts a leg, unless the play being followed is among the candidates.
func (r *Referee) follow(candidates []*Copy) {
	if slices.ContainsFunc(candidates, r.followed) || len(r.Legs) == MaxLegs {
		return
	}
	for _, worse := range []func(*Copy) bool{
		func(c *Copy) bool { return !c.Source.Due(c.chunk.Number) },
		func(c *Copy) bool { return c.Source.Silent() },
	} {
		if better := slices.DeleteFunc(slices.Clone(candidates), worse); len(better) > 0 {
			candidates = better
		}
	}
	c := firstSeat(candidates)
	leg := Leg{Play: c.Play, Offset: r.length, Block: c.start, BlockOffset: c.startOffset, Proof: c.chunk.Number}
	leg.Digest = r.Digest().masked(c.Source.Key(leg.Proof))
	if r.length == 0 {
		leg.Block = 1 // for its head
	}
	if i := slices.IndexFunc(r.Copies, r.followed); i >= 0 {
		leg.Left = r.Copies[i].used
	}
	r.Legs = append(r.Legs, leg)
}

// final ends the round where the longest agreeing play ends, once no other can go further.
func (r *Referee) final(impatient bool) *Final {
	if _, limit := r.binding(); limit != math.MaxUint64 {
		return nil
	}
	var clean, enders, waiting []*Copy
	for _, c := range r.Copies {
		switch {
		case c.Diverged:
		case !c.ended():
			waiting = append(waiting, c)
		case !c.Source.Due(c.chunk.Number):
			return nil
		case c.offset == r.length && c.chunk.Problem == "":
			clean = append(clean, c)
		case c.offset == r.length:
			enders = append(enders, c)
		}
	}
	for _, c := range waiting {
		if !c.Source.Gone() && (len(clean) == 0 || !impatient && !c.Source.Silent()) {
			return nil
		}
	}
	final := &Final{Length: r.length, Whole: len(clean) > 0}
	if final.Whole {
		if rewriters := r.voteOnRewrites(clean); len(rewriters) > 0 {
			r.follow(rewriters)
			final.Rewritten = slices.ContainsFunc(rewriters, r.followed)
		} else {
			r.follow(clean)
		}
	} else if len(enders) > 0 {
		r.follow(enders)
		final.Problem = enders[0].chunk.Problem
	}
	return final
}
