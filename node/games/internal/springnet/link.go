package springnet

import (
	"bytes"
	"time"
)

const (
	// Tick is how often [Link.Flush] should be called at least.
	Tick = 20 * time.Millisecond

	// window is few enough chunks for the socket of an engine that is busy loading.
	window = 256
	// The engine acknowledges every 200 ms when it has nothing to say.
	resendAfter = 300 * time.Millisecond
	// nakGap keeps a burst of complaints about one chunk from being answered one by one.
	nakGap    = 30 * time.Millisecond
	keepAlive = 100 * time.Millisecond
)

// A Link is one end of a connection. It does no I/O. The zero value is ready for use.
type Link struct {
	in       Inbox
	queued   []byte
	flying   []flight
	next     int32
	lastSent time.Time
	unacked  int // chunks received since lastSent
}

type flight struct {
	Chunk
	sent   time.Time
	missed bool
}

// Write queues bytes for the peer. A caller with many should heed [Link.Room].
func (l *Link) Write(b []byte) { l.queued = append(l.queued, b...) }

// Room returns how many more bytes are worth queueing.
func (l *Link) Room() int { return max(window*maxChunk-len(l.queued), 0) }

// Delivered reports whether the peer has acknowledged all that was written.
func (l *Link) Delivered() bool { return len(l.queued) == 0 && len(l.flying) == 0 }

// Receive takes a datagram from the peer, and returns what it adds to the peer's stream.
func (l *Link) Receive(d Datagram) []byte {
	for len(l.flying) > 0 && l.flying[0].Number <= d.Ack {
		l.flying = l.flying[1:]
	}
	miss := func(offset int) {
		if len(l.flying) == 0 {
			return
		}
		if i := int64(d.Ack) + 1 + int64(offset) - int64(l.flying[0].Number); i >= 0 && i < int64(len(l.flying)) {
			l.flying[i].missed = true
		}
	}
	for offset := range -int(d.Nak) {
		miss(offset)
	}
	for _, offset := range d.Missing {
		miss(int(offset))
	}
	l.unacked += len(d.Chunks)
	return l.in.Add(d.Chunks)
}

// Flush sends what is due: new chunks, lost ones, acknowledgements or a sign of life.
func (l *Link) Flush(now time.Time, send func([]byte)) {
	for len(l.queued) > 0 && len(l.flying) < window {
		n := min(len(l.queued), maxChunk)
		l.flying = append(l.flying, flight{Chunk: Chunk{l.next, bytes.Clone(l.queued[:n])}})
		l.queued, l.next = l.queued[n:], l.next+1
	}
	d := Datagram{Ack: l.in.Ack(), Missing: l.in.missing()}
	d.Nak = int8(len(d.Missing))
	size := headerSize + len(d.Missing)
	emit := func() {
		send(d.Bytes())
		d, size, l.lastSent, l.unacked = Datagram{Ack: d.Ack}, headerSize, now, 0
	}
	for i := range l.flying {
		f := &l.flying[i]
		if age := now.Sub(f.sent); age < nakGap || age < resendAfter && !f.missed {
			continue
		}
		if size+chunkHeader+len(f.Data) > mtu {
			emit()
		}
		d.Chunks, size = append(d.Chunks, f.Chunk), size+chunkHeader+len(f.Data)
		f.sent, f.missed = now, false
	}
	// An engine asked for a lost chunk sends it each time, so acknowledgements are spaced.
	if len(d.Chunks) > 0 || l.unacked >= window/4 || now.Sub(l.lastSent) >= keepAlive {
		emit()
	}
}
