package trial

import (
	"sort"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/delaycast/delaycast/simnet/internal/stage"
)

const (
	// frame is the step of a game that is given only as a rate.
	frame = time.Second / 30
	// leastLeadIn lets neighbour choice and congestion control settle, and what a
	// replay holds before its first frame pass, before anything is measured.
	leastLeadIn = 10 * time.Second
)

// NewScript returns an empty script around a measured stretch. The play starts at
// least a lead before it and goes on up to a delay after it, so that keys are flowing and
// the player is recording for all the time that its blocks are on the wire.
func NewScript(measured, delay, lead time.Duration) Script {
	from := roundUp(max(lead, leastLeadIn))
	to := from + roundUp(measured)
	return Script{From: from, To: to, Length: to + roundUp(delay) + Interval}
}

func roundUp(d time.Duration) time.Duration { return (d + Interval - 1).Truncate(Interval) }

// until returns as much of the script as a system needs that holds blocks for so long.
func (s *Script) until(hold time.Duration) Script {
	length := s.To + roundUp(hold) + Interval
	n := sort.Search(len(s.Writes), func(i int) bool { return s.Writes[i].At >= length })
	return Script{Writes: s.Writes[:n], From: s.From, To: s.To, Length: length}
}

// FillWithNoise makes the game write rate bytes a second that do not compress.
func (s *Script) FillWithNoise(seed uint64, rate int) {
	for _, w := range stage.Noise(seed, rate, frame, s.Length-frame) {
		s.add(w.At+frame/2, w.Data) // clear of the instants at which blocks are cut
	}
}

// FillWithReplay puts a replay's first frame at the start of the measured stretch.
// What comes before it is squeezed into the first half of the lead-in, and a game
// that is too short is played again. Its frames must span some time.
func (s *Script) FillWithReplay(before, frames []stage.Write) {
	for i, w := range before {
		s.add(s.From/2/time.Duration(len(before))*time.Duration(i), w.Data)
	}
	first := frames[0].At
	for start := s.From + frame/2; ; start += frames[len(frames)-1].At - first + frame {
		for _, w := range frames {
			at := start + w.At - first
			if at >= s.Length {
				return
			}
			s.add(at, w.Data)
		}
	}
}

func (s *Script) add(at time.Duration, data []byte) {
	if len(data) > 0 {
		s.Writes = append(s.Writes, stage.Write{At: at, Data: data})
	}
}

// Payload returns the game's own bytes a second in the measured stretch, each
// second compressed by itself.
func (s *Script) Payload() (float64, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
	if err != nil {
		return 0, err
	}
	seconds := make([][]byte, (s.To-s.From)/time.Second)
	for _, w := range s.Writes {
		if s.measures(w.At) {
			i := (w.At - s.From) / time.Second
			seconds[i] = append(seconds[i], w.Data...)
		}
	}
	total := 0
	for _, second := range seconds {
		total += min(len(second), len(encoder.EncodeAll(second, nil)))
	}
	return float64(total) / float64(len(seconds)), encoder.Close()
}

func (s *Script) measures(at time.Duration) bool { return s.From <= at && at < s.To }

// measuresBlock reports whether a block that was sealed at some time belongs to the measured stretch.
func (s *Script) measuresBlock(sealed time.Duration) bool { return s.measures(sealed - Interval/2) }
