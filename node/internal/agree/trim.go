package agree

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/rewrite"
)

// Trim is what one play has besides its body and its tail: its head, and its rewrites.
// The zero value has taken nothing.
type Trim struct {
	head       hash.Hash
	headLength uint64
	held       rewrite.Held
}

// Take takes note of the records of the play's next block, which it leaves as they are.
func (t *Trim) Take(records []blocks.Record) {
	for _, r := range records {
		switch r.Section {
		case blocks.Head:
			if t.head == nil {
				t.head = sha256.New()
			}
			t.head.Write(r.Data)
			t.headLength += uint64(len(r.Data))
		case blocks.Rewrite:
			t.held.Sift([]blocks.Record{r}, false)
		}
	}
}

// Head returns the digest of the head so far, or zero if there is none.
func (t *Trim) Head() Digest {
	if t.head == nil {
		return Digest{}
	}
	return sum(t.head)
}

// EndRewrites returns the digest of what the rewrites come to, or zero if there are none,
// and forgets them. Places count from the start of the body, so heads may differ in length.
func (t *Trim) EndRewrites() Digest {
	rewrites, h := t.held.Sift(nil, true), sha256.New()
	if len(rewrites) == 0 {
		return Digest{}
	}
	for _, r := range rewrites {
		h.Write(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, r.Offset-t.headLength), uint64(len(r.Data))))
		h.Write(r.Data)
	}
	return sum(h)
}

// Finish returns the rewrites of the last leg's play, which has been read from its start
// into own, at their places in what the splice has put out. Those of a head that was not
// put out are left out.
func (s *Splice) Finish(own *Trim) (rewrites []blocks.Record) {
	total := s.trim.headLength + s.length
	for _, r := range s.tail {
		total += uint64(len(r.Data))
	}
	for _, r := range own.held.Sift(nil, true) {
		if own.Head() != s.trim.Head() {
			inHead := min(own.headLength-min(own.headLength, r.Offset), uint64(len(r.Data)))
			r.Data, r.Offset = r.Data[inHead:], max(r.Offset, own.headLength)-own.headLength+s.trim.headLength
		}
		if r.Data = r.Data[:min(uint64(len(r.Data)), total-min(total, r.Offset))]; len(r.Data) > 0 {
			rewrites = append(rewrites, r)
		}
	}
	return rewrites
}
