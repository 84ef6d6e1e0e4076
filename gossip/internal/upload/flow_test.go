package upload

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A path is a link with an endless queue, whose far end acknowledges everything.
type path struct {
	bytesPerSecond int

	mu            sync.Mutex
	trip, longest time.Duration
	freeAt        time.Time
	carried       int
}

// carry sends through a flow for a time.
func (p *path) carry(t *testing.T, f *Flow, length time.Duration) {
	var total uint64
	for began := time.Now(); time.Since(began) < length; {
		err := f.Write(t.Context(), make([]byte, Turn), func(slice []byte) error {
			p.mu.Lock()
			defer p.mu.Unlock()
			queue := max(time.Until(p.freeAt), 0)
			p.freeAt = time.Now().Add(queue + time.Duration(len(slice))*time.Second/time.Duration(p.bytesPerSecond))
			p.longest, p.carried, total = max(p.longest, queue), p.carried+len(slice), total+uint64(len(slice))
			receipt := total
			time.AfterFunc(time.Until(p.freeAt)+p.trip, func() { f.Received(receipt) })
			return nil
		})
		if err != nil {
			t.Error(err)
			return
		}
	}
}

func TestFlowsFillAPathWithoutAQueue(t *testing.T) {
	for _, rate := range []int{250e3, 2500e3} {
		for _, trip := range []time.Duration{time.Millisecond, 40 * time.Millisecond, 140 * time.Millisecond} {
			synctest.Test(t, func(t *testing.T) {
				b, p := New(0, never), &path{bytesPerSecond: rate, trip: trip}
				var flows sync.WaitGroup
				for _, peer := range []string{"a", "b", "c"} {
					flows.Go(func() { p.carry(t, b.Flow(peer), 20*time.Second) })
				}
				time.Sleep(5 * time.Second)
				p.mu.Lock()
				p.longest, p.carried = 0, 0
				p.mu.Unlock()
				flows.Wait()
				// This is the one worst packet, and depends on the order in which the three happen to run.
				if p.longest > 75*time.Millisecond || p.carried < 13*rate {
					t.Errorf("%d B/s and %v: %d B/s go, and queue for up to %v", rate, trip, p.carried/15, p.longest)
				}
			})
		}
	}
}

func TestFlowFollowsALongerRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, p := New(0, never).Flow("a"), &path{bytesPerSecond: 1e6, trip: 10 * time.Millisecond}
		time.AfterFunc(time.Second, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.trip = 100 * time.Millisecond
		})
		if p.carry(t, f, rebaseAfter+20*time.Second); p.carried < 15e6 {
			t.Errorf("only %d bytes go", p.carried)
		}
	})
}

func TestFlowStopsWithoutReceipts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, sent := New(0, never).Flow("a"), 0
		err := f.Write(t.Context(), make([]byte, 1<<20), func(slice []byte) error { sent += len(slice); return nil })
		if !errors.Is(err, errNoReceipt) || sent > firstWindow+packet {
			t.Errorf("%d bytes go, and then %v", sent, err)
		}
		if f.Received(0) || f.Received(uint64(sent)+1) || !f.Received(1) || f.Received(1) {
			t.Error("a receipt is taken that is no news or cannot be true, or a sound one is not")
		}
	})
}
