package versions

import (
	"encoding/binary"
	"hash/maphash"
	"time"

	"github.com/delaycast/delaycast/node"
)

// A record starts with one of these bytes. The whole of a version follows, or edits to the last.
const (
	whole = iota
	edits
)

const (
	// MaxSize bounds a version.
	MaxSize = 8 << 20
	// window is the shortest stretch that is looked for in the last version. Shorter ones are
	// found on other boards as often as on the right one.
	window = 32
	// A keyframe spares late joiners the past. It is put in only once it costs each version since
	// the last one at most keyframeShare bytes, which pack to about a quarter.
	keyframeGap   = 5 * time.Minute
	keyframeShare = 1600
)

// An Encoder makes the records of one round.
type Encoder struct {
	last       []byte
	since      int // versions since the keyframe
	keyframeAt time.Time
}

// Encode returns the record for the next version, which must not change afterwards.
func (e *Encoder) Encode(version []byte, now time.Time) node.Record {
	last := e.last
	e.last, e.since = version, e.since+1
	if last != nil && (now.Sub(e.keyframeAt) < keyframeGap || e.since*keyframeShare < len(version)) {
		if data := diff(last, version); len(data) < len(version) {
			return node.Record{Data: data}
		}
	}
	e.since, e.keyframeAt = 0, now
	return node.Record{Data: append([]byte{whole}, version...), Keyframe: true}
}

// diff finds stretches of old anywhere in it, so boards that change places cost little.
func diff(old, next []byte) []byte {
	seed, places := maphash.MakeSeed(), make(map[uint64]int, len(old)/window)
	for at := (len(old)/window - 1) * window; at >= 0; at -= window {
		places[maphash.Bytes(seed, old[at:at+window])] = at
	}
	data, done, expected := []byte{edits}, 0, 0
	put := func(upTo, from, length int) {
		data = append(binary.AppendUvarint(data, uint64(upTo-done)), next[done:upTo]...)
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(length)), uint64(from))
		done, expected = upTo+length, from+length
	}
	for at := 0; at+window <= len(next); at++ {
		// Most edits put something in or replace it, and then the old bytes go on.
		from, length := 0, 0
		for _, place := range []int{expected, expected + at - done, places[maphash.Bytes(seed, next[at:at+window])]} {
			if from, length = place, sameStart(old[min(place, len(old)):], next[at:]); length >= window {
				break
			}
		}
		if length < window {
			continue
		}
		for at > done && from > 0 && old[from-1] == next[at-1] {
			at, from, length = at-1, from-1, length+1
		}
		put(at, from, length)
		at = done - 1
	}
	if done < len(next) {
		put(len(next), 0, 0)
	}
	return data
}

func sameStart(a, b []byte) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
