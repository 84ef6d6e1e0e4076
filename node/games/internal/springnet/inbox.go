package springnet

import "bytes"

// maxAhead bounds the chunks held behind a gap, to 16 MiB. The engine has no window:
// it may send a late joiner the whole game before it mends the first loss.
const maxAhead = 1 << 16

// An Inbox puts chunks in order. The zero value expects chunk 0.
type Inbox struct {
	next  int32
	ahead map[int32][]byte
}

// Add returns the bytes by which chunks extend the stream.
func (in *Inbox) Add(chunks []Chunk) []byte {
	var stream []byte
	for _, c := range chunks {
		switch gap := int64(c.Number) - int64(in.next); {
		case gap == 0:
			for data, ok := c.Data, true; ok; data, ok = in.ahead[in.next] {
				stream = append(stream, data...)
				delete(in.ahead, in.next)
				in.next++
			}
		case gap > 0 && gap < maxAhead:
			if in.ahead == nil {
				in.ahead = map[int32][]byte{}
			}
			in.ahead[c.Number] = bytes.Clone(c.Data)
		}
	}
	return stream
}

// Ack returns the last chunk that came without a gap.
func (in *Inbox) Ack() int32 { return in.next - 1 }

// missing lists the chunks that later ones have overtaken, as offsets from the next.
func (in *Inbox) missing() []byte {
	var offsets []byte
	for i, left := int32(0), len(in.ahead); left > 0 && i < 256 && len(offsets) < 127; i++ {
		if _, ok := in.ahead[in.next+i]; ok {
			left--
		} else {
			offsets = append(offsets, byte(i))
		}
	}
	return offsets
}
