package blocks

import (
	"crypto/ed25519"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/delaycast/delaycast/blocks/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

const (
	// payloadRoom leaves space in a block for the fields that do not grow.
	payloadRoom = maxPlaintext - 1024
	// pieceCost is the most that a piece's time, length and mark can take. It is
	// at least payloadRoom/maxPieces and at most recordCost.
	pieceCost = 32
	// offsetCost is what an offset can take on top of that. A revision has two.
	offsetCost = 11
	maxReason  = 512
)

// A Writer cuts a play's records into blocks. [Writer.Write] and [Writer.End] may
// be called from any goroutine and never wait for [Writer.Cut], which belongs to one.
type Writer struct {
	backlog backlog

	play    *Play
	seat    ed25519.PrivateKey
	chain   *keys.Chain
	secret  keys.Secret
	encoder *zstd.Encoder
	name    atomic.Pointer[string] // nil once a block has it
	details detailSet
	room    room

	position
	taken  []batch // oldest first; the first is partly sealed
	spare  batch
	record int // the index in taken[0] of the next record
	start  int // where that record starts in taken[0].data
	sent   int // how much of it is in earlier blocks
	packed int // the room used since a block last started with a record
}

// NewWriter returns a writer that goes on where r, which reads the same play from
// its first block, has stopped. A new play has a new Reader. The chain is the
// holder's and the secret is the play's.
func NewWriter(r *Reader, seat ed25519.PrivateKey, chain *keys.Chain, secret keys.Secret) (*Writer, error) {
	if r.end != nil {
		return nil, ErrEnded
	}
	encoder, err := newEncoder()
	if err != nil {
		return nil, err
	}
	w := &Writer{play: r.play, seat: seat, chain: chain, secret: secret, encoder: encoder, position: r.position}
	w.backlog.accepted, w.details.all = r.extent, r.details
	w.room.plan(w.play, w.position)
	w.endIfTooLong()
	return w, nil
}

// SetName has the next block carry the name of the game's file, of which the last 255
// bytes are kept. It may be called from any goroutine.
func (w *Writer) SetName(name string) {
	w.name.Store(new(strings.ToValidUTF8(name[max(len(name)-maxName, 0):], "")))
}

// SetDetails changes some of the play's details from the next block on, or none if that would
// break a rule. An empty value removes one. It may be called from any goroutine.
func (w *Writer) SetDetails(changes map[string]string) error { return w.details.set(changes) }

// endIfTooLong refuses further records once only the spare blocks are left, or a whole day has been recorded.
func (w *Writer) endIfTooLong() {
	if next := w.number + spareBlocks; next >= w.play.MaxNumber() || next >= dayLength(w.play.Interval) && w.time >= MaxPlayTime {
		w.backlog.end(ErrTooLong.Error(), true)
	}
}

// Write copies a record for the next block. A record that is refused leaves no
// trace, so after [ErrFull] it can be offered again.
func (w *Writer) Write(r Record) error { return w.backlog.push(r) }

// End refuses further records and has the last block marked. A reason says why
// the recording is incomplete; it is empty when the game has ended.
func (w *Writer) End(reason string) {
	w.backlog.end(strings.ToValidUTF8(reason[:min(len(reason), maxReason)], ""), false)
}

// Length returns how many bytes the blocks cut so far hold in whole records, without
// rewrites. It belongs to the goroutine of [Writer.Cut].
func (w *Writer) Length() uint64 { return w.length }

// Waiting reports whether any record is not yet sealed, and whether those fill a block.
// It may be called from any goroutine.
func (w *Writer) Waiting() (some, full bool) {
	cost := w.backlog.waiting()
	return cost > 0, cost >= w.room.size()
}

// Cut seals the next block, with as many of the waiting records as fit. It asks
// playTime for the block's time only after taking them, so that no record in the
// block is younger. After the block for which last is true it must not be called.
func (w *Writer) Cut(playTime func() time.Duration) (b *Block, last bool) {
	number := w.number + 1
	w.endIfTooLong()
	_, full := w.Waiting()
	fresh, ended, reason := w.backlog.swap(w.spare)
	w.spare = batch{}
	w.taken = append(w.taken, fresh)
	details, changed := w.details.take()
	at := min(max(playTime().Truncate(time.Millisecond), w.time), maxTime)
	w.room.begin(full, at-w.time)

	payload := w.fill(number, at, w.room.size()-len(details))
	// Whoever starts at a keyframe reads no earlier block.
	if changed || w.keyframe == number && len(details) > 0 {
		payload.Details = details
	}
	if w.keyframe != 0 {
		payload.KeyframeBack = number - w.keyframe + 1
	}
	if last = ended && len(w.taken) == 0; last {
		payload.End = &pb.End{Length: w.length, Digest: w.digest.Sum(nil), Incomplete: reason}
	}
	link, _ := w.chain.Link(number)
	b = w.play.sign(w.seat, number, at, sealBox(w.encoder, link.Key(w.secret), payload))
	w.room.cut(b, len(payload.Data)+len(payload.Lengths)*recordCost, float64(at-w.time)/float64(w.play.Interval))
	w.number, w.time, w.previous = number, at, b.fingerprint()
	w.room.plan(w.play, w.position)
	if last { // a finished play is kept for its status, and must not keep megabytes with it
		w.encoder, w.spare = nil, batch{}
		w.backlog.free()
	}
	return b, last
}

// Synced says how long the last block took from its cut to the disk, so that a disk that cannot
// keep up gets larger ones. It belongs to the goroutine of [Writer.Cut].
func (w *Writer) Synced(took time.Duration) {
	w.room.synced(took)
	w.room.plan(w.play, w.position)
}

// fill moves records into a payload until it is full or none is left.
func (w *Writer) fill(number uint64, at time.Duration, room int) *pb.Payload {
	p := &pb.Payload{Previous: w.previous, Continued: w.sent > 0}
	if name := w.name.Swap(nil); name != nil {
		p.Name = []byte(*name)
	}
	if w.body != nil {
		p.BodyOffset, p.BodyDigest = w.bodyLength, w.body.Sum(nil)[:len(Landmark{}.BodyDigest)]
	}
	if !p.Continued {
		w.packed = 0
	}
	before := at.Milliseconds()
	for len(w.taken) > 0 {
		head := w.taken[0]
		if w.record == len(head.entries) {
			if size := cap(head.data); size >= cap(w.spare.data) && size <= 2*maxPlaintext { // a burst's buffer is not kept
				w.spare = head
			}
			w.taken[0] = batch{}
			w.taken, w.record, w.start = w.taken[1:], 0, 0
			continue
		}
		e := head.entries[w.record]
		if room -= pieceCost; e.section == Rewrite {
			room -= offsetCost
		} else if e.section == Revision {
			room -= 2 * offsetCost
		}
		if room <= 0 || w.room.joinable && w.sent == 0 && e.length > room && room <= w.packed/joinShare {
			break
		}
		whole := head.data[w.start : w.start+e.length]
		piece := whole[w.sent:min(e.length, w.sent+room)]
		if (e.keyframe || e.section != Body) && w.sent == 0 {
			p.Marks = append(p.Marks, e.mark(len(p.Lengths)))
			if e.keyframe {
				w.keyframe = number
			}
		}
		ms := min(max(e.time, 0), at).Milliseconds()
		p.StepsMs, before = append(p.StepsMs, ms-before), ms
		p.Lengths = append(p.Lengths, uint32(len(piece)))
		p.Data = append(p.Data, piece...)
		room, w.packed = room-len(piece), w.packed+pieceCost+len(piece)
		if w.sent += len(piece); w.sent < e.length {
			p.Unfinished = true
			break
		}
		w.count(Record{Data: whole, Section: e.section, Offset: e.offset})
		w.backlog.sealed(e.length + recordCost)
		w.record, w.start, w.sent = w.record+1, w.start+e.length, 0
	}
	return p
}

func (e entry) mark(piece int) *pb.Mark {
	if e.section == Revision {
		return &pb.Mark{Piece: uint32(piece), Section: uint32(Rewrite), Offset: math.MaxUint64, Revision: e.offset + 1}
	}
	return &pb.Mark{Piece: uint32(piece), Keyframe: e.keyframe, Section: uint32(e.section), Offset: e.offset}
}
