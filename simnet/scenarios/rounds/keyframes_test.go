package rounds

import (
	"bytes"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// A marker marks some of a game's writes, by their number, as keyframes.
type marker struct {
	*node.Recorder
	marked map[int]bool
	count  int
}

func (m *marker) Write(p []byte) (int, error) {
	m.count++
	return len(p), m.WriteRecord(node.Record{Data: p, Keyframe: m.marked[m.count-1]})
}

func TestFromKeyframe(t *testing.T) {
	const rate, step, length, delay = 10_000, 200 * time.Millisecond, 100 * time.Second, 20 * time.Second
	for name, c := range map[string]struct {
		marks       []float64 // all in seconds of the play
		joins, want float64   // joins is by what has been released
		warm        bool
	}{
		"the newest released, not one that is only spread": {marks: []float64{0, 30.4, 60.4, 72}, joins: 68, want: 60.4},
		"early in the play":             {marks: []float64{0, 1.4, 3.4}, joins: 5.5, want: 3.4},
		"none marked":                   {joins: 50},
		"none released yet":             {marks: []float64{55}, joins: 50},
		"a finished round":              {marks: []float64{0, 30.4, 90.4}, joins: 130, want: 90.4},
		"with the start in the cache":   {marks: []float64{0, 5, 60.4}, joins: 68, want: 60.4, warm: true},
		"finished, with the start kept": {marks: []float64{0, 5, 90.4}, joins: 130, want: 90.4, warm: true},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{Delay: delay}, world.Weather{}, func(s scene) {
				site, p := s.Player("alice")
				r, err := p.Record(node.PlayConfig{})
				s.Must(err)
				write := func(seconds float64) int { return int(seconds/step.Seconds() + 0.5) }
				m := &marker{Recorder: r, marked: map[int]bool{}}
				for _, at := range c.marks {
					m.marked[write(at)] = true
				}
				writes := stage.Noise(1, rate, step, length)
				game := site.Play(m, writes)
				s.Audience(2, node.Pick{})
				late := s.Site("late")
				if c.warm {
					late.Watch(node.Pick{})
					s.At(delay + 10*time.Second)
					s.Must(late.Stop())
				}
				s.At(delay + time.Duration(c.joins*float64(time.Second)))
				before, _ := late.Traffic()
				w := late.Watch(node.Pick{Round: 1, FromKeyframe: true})
				if !w.Wait(5*time.Minute) || w.Err != nil {
					t.Fatalf("it has not finished well: %v", w.Err)
				}
				var want []byte
				for _, write := range writes[write(c.want):] {
					want = append(want, write.Data...)
				}
				if !bytes.Equal(w.Bytes(), want) {
					t.Fatalf("it put out the last %d bytes of %d, want %d", len(w.Bytes()), len(game.Bytes()), len(want))
				}
				if down, _ := late.Traffic(); down-before > int64(len(want))*5/4+150_000 {
					t.Errorf("it downloaded %d bytes to put out %d", down-before, len(want))
				}
			})
		})
	}
}

func TestSeekingInAHeavyGameFetchesLittleBeforeTheKeyframe(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 4 * time.Second}, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		r, err := p.Record(node.PlayConfig{})
		s.Must(err)
		const perSecond = 20
		site.Play(&marker{Recorder: r, marked: map[int]bool{0: true, 24 * perSecond: true, 28 * perSecond: true}}, heavy(30*time.Second))
		s.At(40 * time.Second)
		late := s.Site("late")
		w := late.Watch(node.Pick{Round: 1, From: 25 * time.Second})
		if !w.Wait(time.Minute) || w.Err != nil || len(w.Bytes()) != 3_000_000 {
			t.Fatalf("it put out %d bytes: %v", len(w.Bytes()), w.Err)
		}
		if down, _ := late.Traffic(); down > 4_500_000 {
			t.Errorf("it downloaded %d bytes to put out the last 6 s", down)
		}
	})
}
