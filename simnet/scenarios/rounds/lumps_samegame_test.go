package rounds

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// lump is one write that is cut into a dozen blocks.
func lump(seed uint64) []byte { return stage.Noise(seed, 200_000, time.Second, time.Second)[0].Data }

// Without an id, only a round that a punctual play overlaps can be its game, however it opens.
func TestPlayThatOpensWithALumpJoinsNoOldRound(t *testing.T) {
	for name, gap := range map[string]time.Duration{"just after it": 4 * time.Second, "long after it": 10 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, harness.ShortDelay(harness.SameGame(2)), world.Weather{}, func(s scene) {
				game := harness.Take{Writes: slices.Concat([]stage.Write{{Data: lump(1)}}, s.Noise(4*time.Second))}
				site, p := s.Player("seat0")
				<-s.Take(site, p, game).Done
				time.Sleep(gap)
				site, p = s.Player("seat1")
				<-s.Take(site, p, game).Done
				s.Rounds(game, game)
			})
		})
	}
}

// The followed seat has a lump a little after the other's has passed the gate.
func TestSeatWithAsidesIsWaitedForWithinALump(t *testing.T) {
	settings := harness.SameGame(2)
	settings.Delay, settings.Lead = 10*time.Second, 5*time.Second
	harness.Run(t, settings, world.Weather{}, func(s scene) {
		start, done := s.Noise(time.Second)[0].Data, make(chan error, 2)
		for i, seat := range []string{"seat0", "seat1"} {
			_, p := s.Player(seat)
			r, err := p.Record(node.PlayConfig{})
			s.Must(err)
			write := func(body []byte) error {
				err := r.WriteRecord(node.Record{Section: node.Aside, Data: []byte(seat)})
				for part := range slices.Chunk(body, 4000) {
					err = errors.Join(err, r.WriteRecord(node.Record{Data: part}))
				}
				return err
			}
			s.Must(write(start))
			go func() {
				s.At(20*time.Second + time.Duration(1-i)*5900*time.Millisecond)
				err := write(lump(1))
				s.At(40 * time.Second)
				done <- errors.Join(err, r.Close())
			}()
			time.Sleep(harness.HeadStart)
		}
		s.Must(errors.Join(<-done, <-done))
		got, _, err := s.Exported("", 1)
		if own := []byte("seat0"); err != nil || !bytes.Equal(got, slices.Concat(own, start, own, lump(1))) {
			t.Errorf("the round's %d bytes are not the followed seat's file: %v", len(got), err)
		}
	})
}
