package agree

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
)

// A Splice remembers between recentBytes and twice that of what it has put out, so
// that it can check a leg that starts a little before the present.
const recentBytes = 2 << 20

// ErrMismatch reports a play whose body is not what has been put out.
var ErrMismatch = errors.New("what was shown differs from the game that the seats agree on")

// A Splice joins legs into one game: the first head, one body with each leg's asides, and the last
// tail. It is not safe for concurrent use.
type Splice struct {
	length uint64
	recent []byte    // the end of the body
	before hash.Hash // of the body before recent

	leg    Leg
	at     uint64 // where the next record of the leg's play starts in the body
	headOf *[32]byte
	trim   Trim // the head that was put out
	// tail is what has come since the body's last record. If that is asides, more body may follow.
	tail    []blocks.Record
	tailLen int
	asides  bool // any have been taken
}

// NewSplice returns a splice that has put out nothing.
func NewSplice() *Splice { return &Splice{before: sha256.New()} }

// Length returns how much of the body has been put out.
func (s *Splice) Length() uint64 { return s.length }

// Oldest returns the first offset in the body that can still be checked.
func (s *Splice) Oldest() uint64 { return s.length - uint64(len(s.recent)) }

// Matches reports whether the body's first length bytes are known to have a digest.
func (s *Splice) Matches(length uint64, digest Digest) bool {
	if length > s.length || length < s.Oldest() {
		return false
	}
	h, err := s.before.(hash.Cloner).Clone()
	if err != nil {
		return false
	}
	h.Write(s.recent[:uint64(len(s.recent))-(s.length-length)])
	return sum(h) == digest
}

// MayStartAt reports whether a play can be joined at a block that comes after so much of its
// body. One that comes after all that has been put out may lack the start of a head or an aside.
func (s *Splice) MayStartAt(block, bodyOffset uint64) bool {
	return block == 1 || bodyOffset < s.length || bodyOffset == s.length && s.length > 0 && !s.asides
}

// Enter switches to a leg that starts at or before the present. A digest that is not
// masked must match.
func (s *Splice) Enter(leg Leg) error {
	if leg.Offset > s.length || leg.Offset < s.Oldest() || leg.BlockOffset > leg.Offset ||
		leg.Proof == 0 && !s.Matches(leg.Offset, leg.Digest) {
		return ErrMismatch
	}
	s.leg, s.at, s.tail, s.tailLen = leg, leg.BlockOffset, nil, 0
	return nil
}

// Take returns what is new in the records of the next block of the leg's play, up to
// limit in the body. Once the body has reached limit, a new leg must be entered. The
// block that unmasks a leg's digest is the first to hold anything new.
func (s *Splice) Take(block uint64, key keys.Key, records []blocks.Record, limit uint64) (fresh []blocks.Record, err error) {
	if block == s.leg.Proof && !s.Matches(s.leg.Offset, s.leg.Digest.masked(key)) {
		return nil, ErrMismatch
	}
	for _, r := range records {
		switch r.Section {
		case blocks.Head:
			if s.length == 0 && (s.headOf == nil || *s.headOf == s.leg.Play) {
				s.headOf, fresh = new(s.leg.Play), append(fresh, r)
				s.trim.Take([]blocks.Record{r})
			}
		case blocks.Tail, blocks.Aside:
			s.asides = s.asides || r.Section == blocks.Aside
			if s.tailLen += len(r.Data) + 64; s.tailLen > 2*blocks.MaxRecord {
				return fresh, errors.New("the play's tail is too long")
			}
			s.tail = append(s.tail, r)
		case blocks.Body:
			whole, next := len(r.Data), s.at == s.length
			if r.Data, err = s.news(r.Data, limit); err != nil {
				return fresh, err
			}
			if s.asides && whole > 0 {
				if next && len(r.Data) > 0 {
					fresh = append(fresh, s.tail...)
				}
				s.tail, s.tailLen = nil, 0
			}
			if r.Keyframe = r.Keyframe && len(r.Data) == whole; len(r.Data) > 0 {
				fresh = append(fresh, r)
			}
		}
	}
	return fresh, nil
}

// news checks the part of data that has been put out already, and returns the rest.
func (s *Splice) news(data []byte, limit uint64) ([]byte, error) {
	start := s.at
	s.at += uint64(len(data))
	if from, to := max(start, s.leg.Offset), min(s.at, s.length); from < to {
		shown := s.recent[uint64(len(s.recent))-(s.length-from):]
		if !bytes.HasPrefix(shown, data[from-start:to-start]) {
			return nil, ErrMismatch
		}
	}
	end := min(s.at, limit)
	if start > s.length || end <= s.length {
		return nil, nil
	}
	data = data[s.length-start : end-start]
	s.length, s.recent = end, append(s.recent, data...)
	if over := len(s.recent) - recentBytes; over > recentBytes {
		s.before.Write(s.recent[:over])
		s.recent = bytes.Clone(s.recent[over:])
	}
	return data, nil
}

// Tail returns the tail of the leg's play, for when that ends the round.
func (s *Splice) Tail() []blocks.Record { return s.tail }

// FirstLeg returns the leg that starts a round with a play.
func FirstLeg(play [32]byte) Leg { return Leg{Play: play, Digest: sum(sha256.New()), Block: 1} }
