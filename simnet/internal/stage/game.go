package stage

import (
	"context"
	"io"
	"math/rand/v2"
	"sort"
	"sync"
	"time"
)

// A Timeline is when each byte of a stream went by, in true time. It is safe for
// concurrent use.
type Timeline struct {
	mu    sync.Mutex
	data  []byte
	ends  []int
	times []time.Time
}

// Write notes that p went by now.
func (t *Timeline) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(p) > 0 {
		t.data = append(t.data, p...)
		t.ends, t.times = append(t.ends, len(t.data)), append(t.times, time.Now())
	}
	return len(p), nil
}

// Bytes returns the stream so far. The caller must not change it.
func (t *Timeline) Bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.data
}

// TimeOf returns when the byte at an offset went by, or false if it has not.
func (t *Timeline) TimeOf(offset int) (time.Time, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := sort.SearchInts(t.ends, offset+1)
	if i == len(t.ends) {
		return time.Time{}, false
	}
	return t.times[i], true
}

// Lags returns how long after the last byte of each of t's writes went by in
// source, that write came.
func (t *Timeline) Lags(source *Timeline) []time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	lags := make([]time.Duration, 0, len(t.ends))
	for i, end := range t.ends {
		if wrote, ok := source.TimeOf(end - 1); ok {
			lags = append(lags, t.times[i].Sub(wrote))
		}
	}
	return lags
}

// A Write is one write of a game, some time after its start.
type Write struct {
	At   time.Duration
	Data []byte
}

// Noise returns a game that writes rate bytes a second that do not compress, in
// writes a step apart.
func Noise(seed uint64, rate int, step, length time.Duration) []Write {
	source := rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16), byte(seed >> 24)})
	var writes []Write
	for at, written := time.Duration(0), 0; at < length; at += step {
		data := make([]byte, int(float64(rate)*(at+step).Seconds())-written)
		_, _ = source.Read(data) // it never fails
		writes, written = append(writes, Write{at, data}), written+len(data)
	}
	return writes
}

// A Game is writes on their way to a recorder or a file.
type Game struct {
	Timeline
	// Done is closed when the game has ended, or a write has failed with Err.
	Done chan struct{}
	Err  error
}

// Play makes the writes at their times and closes w, unless the site is stopped first.
func (s *Site) Play(w io.WriteCloser, writes []Write) *Game {
	ctx, cancel := context.WithCancel(context.Background())
	g, began := &Game{Done: make(chan struct{})}, time.Now()
	go func() {
		defer close(g.Done)
		for _, write := range writes {
			select {
			case <-time.After(write.At - time.Since(began)):
			case <-ctx.Done():
				g.Err = ctx.Err()
				return
			}
			_, _ = g.Write(write.Data) // a timeline never fails
			if _, g.Err = w.Write(write.Data); g.Err != nil {
				return
			}
		}
		g.Err = w.Close()
	}()
	s.Own(func() error {
		cancel()
		return nil
	})
	return g
}
