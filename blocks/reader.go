package blocks

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/delaycast/delaycast/blocks/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

// ErrConflict reports two signed blocks with one number, which is proof against
// the seat that signed them.
var ErrConflict = errors.New("the seat signed two different blocks with one number")

// A position is how far a play has come. Only whole records count.
type position struct {
	number   uint64
	time     time.Duration
	previous uint64 // the fingerprint of block number
	keyframe uint64 // the block in which the newest keyframe starts
	extent
	digest hash.Hash
	// body is nil unless the play is of a same-game match.
	body       hash.Hash
	bodyLength uint64
}

func (p *position) count(r Record) {
	if p.extent.count(r); r.Section == Rewrite {
		return
	}
	p.digest.Write(r.Data)
	if p.body != nil && r.Section == Body {
		p.bodyLength += uint64(len(r.Data))
		p.body.Write(r.Data)
	}
}

// A Reader opens a play's blocks in order and checks that they fit together. It
// is not safe for concurrent use. After an error it is good only for saying how
// far it came.
type Reader struct {
	play    *Play
	decoder *zstd.Decoder

	position
	partial *Record // a record whose last piece is still to come
	skipped bool    // reading did not start at block 1
	seeking bool    // the next block is the first, and is read from its last keyframe
	jumped  bool    // the next block is the first, and is read from its start
	blind   bool    // nothing is put out until a whole keyframe
	end     *pb.End
	name    string
	details map[string]string
}

// NewReader returns a reader that starts at block 1.
func NewReader(p *Play) (*Reader, error) {
	decoder, err := newDecoder()
	if err != nil {
		return nil, err
	}
	r := &Reader{play: p, decoder: decoder, position: position{digest: sha256.New()}}
	if p.SameGame {
		r.body, r.sameGame = sha256.New(), true
	}
	return r, nil
}

// Next returns the number of the block that [Reader.Open] expects.
func (r *Reader) Next() uint64 { return r.number + 1 }

// Time returns the time of the last block opened.
func (r *Reader) Time() time.Duration { return r.time }

// Name returns the newest name of the game's file in the blocks opened. It is the seat's
// word, and may be empty or hold any bytes.
func (r *Reader) Name() string { return r.name }

// Details returns the play's details as the blocks opened have them, or nil if none has spoken
// of any. The caller must not change them.
func (r *Reader) Details() map[string]string { return r.details }

// Skipped reports whether reading has started after the play's start.
func (r *Reader) Skipped() bool { return r.skipped }

// Sum returns the length and the SHA-256 of the records put out so far, without rewrites.
func (r *Reader) Sum() (length uint64, digest [32]byte) {
	return r.length, [32]byte(r.digest.Sum(nil))
}

// Ended reports whether the play's last block has been opened and, if the
// recording stopped before the game did, the recorder's reason.
func (r *Reader) Ended() (ended bool, incomplete string) {
	return r.end != nil, r.end.GetIncomplete()
}

// BetweenRecords reports whether the blocks opened so far end with a whole record.
func (r *Reader) BetweenRecords() bool { return r.partial == nil }

// A Landmark is what one block says of its place in its play.
type Landmark struct {
	// Last says that it ends the play, and BetweenRecords that reading can start at it.
	Last, BetweenRecords bool
	// Incomplete is as [Reader.Ended] gives it, in the last.
	Incomplete string
	// In a same-game play, BodyOffset is how much of the body comes before it, and
	// BodyDigest is the start of the SHA-256 of that.
	BodyOffset uint64
	BodyDigest [16]byte
	// Keyframe says that one starts in it, and KeyframeTime is that of the last.
	Keyframe     bool
	KeyframeTime time.Duration
}

// Peek opens any block without moving the reader.
func (r *Reader) Peek(b *Block, key keys.Key) (Landmark, error) {
	payload, err := openBox(r.decoder, key, b.box)
	if err != nil {
		return Landmark{}, fmt.Errorf("block %d: %w", b.Number, err)
	}
	mark := Landmark{Last: payload.End != nil, BetweenRecords: !payload.Continued, Incomplete: payload.End.GetIncomplete(), BodyOffset: payload.BodyOffset}
	copy(mark.BodyDigest[:], payload.BodyDigest)
	pieces, _ := split(b, payload) // opening it says what is wrong
	for _, piece := range pieces {
		if piece.Keyframe {
			mark.Keyframe, mark.KeyframeTime = true, piece.Time
		}
	}
	return mark, nil
}

// SeekBlock makes an unused reader start at block n, which must be between records.
func (r *Reader) SeekBlock(n uint64) {
	if n > 1 {
		r.number, r.skipped, r.jumped = n-1, true, true
	}
}

// SeekKeyframe makes an unused reader start at the newest keyframe that begins in
// b or before it. If there is none, the reader still starts at block 1.
func (r *Reader) SeekKeyframe(b *Block, key keys.Key) error {
	payload, err := openBox(r.decoder, key, b.box)
	if err != nil {
		return fmt.Errorf("block %d: %w", b.Number, err)
	}
	if back := payload.KeyframeBack; back > 0 && back <= b.Number {
		r.number, r.skipped, r.seeking, r.blind = b.Number-back, true, true, true
	}
	return nil
}

// Open decrypts the next block and returns the records that end in it. A reader that
// has skipped the start of the play leaves out rewrites.
func (r *Reader) Open(b *Block, key keys.Key) ([]Record, error) {
	if r.end != nil {
		return nil, fmt.Errorf("block %d: %w", b.Number, ErrEnded)
	}
	if b.Number != r.Next() {
		return nil, fmt.Errorf("block %d is out of order: block %d comes next", b.Number, r.Next())
	}
	payload, err := openBox(r.decoder, key, b.box)
	if err != nil {
		return nil, fmt.Errorf("block %d: %w", b.Number, err)
	}
	if !r.seeking && !r.jumped && payload.Previous != r.previous {
		return nil, fmt.Errorf("block %d: %w", r.number, ErrConflict)
	}
	records, err := r.assemble(b, payload)
	if err == nil {
		records, err = r.checkRewrites(records)
	}
	if err == nil && payload.End != nil {
		err = r.finish(payload.End, records)
	}
	if err != nil {
		return nil, fmt.Errorf("block %d: %w", b.Number, err)
	}
	for _, record := range records {
		r.count(record)
	}
	if len(payload.Name) > 0 && len(payload.Name) <= maxName {
		r.name = string(payload.Name)
	}
	if details := decodeDetails(payload.Details); details != nil {
		r.details = details
	}
	r.number, r.time, r.previous, r.jumped = b.Number, b.Time, b.fingerprint(), false
	return records, nil
}

func (r *Reader) checkRewrites(records []Record) ([]Record, error) {
	if r.skipped {
		if slices.ContainsFunc(records, func(record Record) bool { return record.Section == Revision }) {
			return nil, errors.New("it revises the file, which must then be read from its start")
		}
		return slices.DeleteFunc(records, func(record Record) bool { return record.Section == Rewrite }), nil
	}
	total := r.extent
	for _, record := range records {
		if err := total.add(record); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (r *Reader) assemble(b *Block, p *pb.Payload) ([]Record, error) {
	pieces, err := split(b, p)
	if err != nil {
		return nil, err
	}
	switch {
	case r.seeking:
		start := len(pieces)
		for i, piece := range pieces {
			if piece.Keyframe {
				start = i
			}
		}
		if start == len(pieces) {
			return nil, errors.New("it lacks the keyframe that a later block points to")
		}
		pieces, r.seeking = pieces[start:], false
	case p.Continued:
		if r.partial == nil || len(pieces) == 0 {
			return nil, errors.New("it continues a record that never began")
		}
		if len(r.partial.Data)+len(pieces[0].Data) > MaxRecord {
			return nil, ErrTooLarge
		}
		r.partial.Data = append(r.partial.Data, pieces[0].Data...)
		pieces[0] = *r.partial
	}
	// A record that is begun and not continued was lost in a crash. A resumed
	// play counts from the last whole record, so the fragment is dropped.
	r.partial = nil
	if last := len(pieces) - 1; p.Unfinished && last >= 0 {
		unfinished := pieces[last]
		r.partial, pieces = &unfinished, pieces[:last]
	}
	// If the fragment was the keyframe to start from, the next one takes its place.
	for r.blind && len(pieces) > 0 {
		if r.blind = !pieces[0].Keyframe; r.blind {
			pieces = pieces[1:]
		}
	}
	if p.KeyframeBack > 0 && p.KeyframeBack <= b.Number {
		r.keyframe = b.Number - p.KeyframeBack + 1
	}
	return pieces, nil
}

// split turns a payload's columns into one Record for each piece.
func split(b *Block, p *pb.Payload) ([]Record, error) {
	malformed := errors.New("its table of records does not match its data")
	if len(p.StepsMs) != len(p.Lengths) || len(p.Lengths) > maxPieces {
		return nil, malformed
	}
	pieces := make([]Record, len(p.Lengths))
	data, limit := p.Data, b.Time.Milliseconds()
	ms := limit
	for i, length := range p.Lengths {
		step := p.StepsMs[i]
		if uint64(length) > uint64(len(data)) || step < -ms || step > limit-ms {
			return nil, malformed
		}
		ms += step
		pieces[i] = Record{Time: time.Duration(ms) * time.Millisecond, Data: data[:length:length]}
		data = data[length:]
	}
	if len(data) > 0 {
		return nil, malformed
	}
	for _, mark := range p.Marks {
		if uint64(mark.Piece) >= uint64(len(pieces)) {
			return nil, malformed
		}
		piece := &pieces[mark.Piece]
		piece.Keyframe, piece.Section, piece.Offset = mark.Keyframe, Section(min(mark.Section, 255)), 0
		switch {
		case piece.Section == Rewrite && mark.Revision > 0:
			piece.Keyframe, piece.Section, piece.Offset = false, Revision, mark.Revision-1
		case piece.Section == Rewrite:
			piece.Keyframe, piece.Offset = false, mark.Offset
		case piece.Section == Revision: // that is not how one is marked
			piece.Section = unknown
		}
	}
	return pieces, nil
}

// finish checks the end of a play whose last records have not been counted yet.
// They are not put out if it fails, so it counts them on a copy.
func (r *Reader) finish(end *pb.End, records []Record) error {
	switch {
	case r.partial != nil:
		return errors.New("the play ends inside a record")
	case r.blind:
		return errors.New("the keyframe to start from was lost in a crash, and no other follows")
	}
	digest, err := r.digest.(hash.Cloner).Clone()
	if err != nil {
		return err
	}
	total := position{extent: r.extent, digest: digest}
	for _, record := range records {
		total.count(record)
	}
	if !r.skipped && (end.Length != total.length || !bytes.Equal(end.Digest, digest.Sum(nil))) {
		return errors.New("the play's length or digest differs from what its blocks hold")
	}
	r.end = end
	return nil
}
