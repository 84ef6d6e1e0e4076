package p2p

import (
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/ipv4"

	"github.com/delaycast/delaycast/gossip/task"
)

// A drip is a socket at which packets come evenly.
type drip struct {
	next time.Time
	gap  time.Duration
	// longest is how long a packet has waited.
	longest time.Duration
}

func (d *drip) ReadBatch(packets []ipv4.Message, _ int) (n int, _ error) {
	time.Sleep(time.Until(d.next))
	d.longest = max(d.longest, time.Since(d.next))
	for ; n < len(packets) && !d.next.After(time.Now()); n++ {
		d.next = d.next.Add(d.gap)
	}
	return n, nil
}

func TestOnlyACrowdedSocketIsReadOnTheBeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		socket := &drip{next: time.Now()}
		g := &gatherer{beat: new(task.Beat), batches: socket}
		read := func(d time.Duration) (wakes int) {
			for end := time.Now().Add(d); time.Now().Before(end); {
				before := time.Now()
				if _, _ = g.ReadBatch(make([]ipv4.Message, 8), 0); time.Now().After(before) { // a drip never fails
					wakes++
				}
			}
			return wakes
		}
		for _, c := range []struct {
			perSecond, wakes int
			wait             time.Duration
		}{{100, 100, 0}, {4000, 80, task.BeatGap}, {20_000, 20_000, 0}, {1000, 80, task.BeatGap}, {100, 100, 0}} {
			socket.gap = time.Second / time.Duration(c.perSecond)
			read(time.Second)
			socket.longest = 0
			if wakes := read(time.Second); wakes > c.wakes+1 || socket.longest > c.wait {
				t.Errorf("%d packets a second woke it %d times, and one waited for %v", c.perSecond, wakes, socket.longest)
			}
		}
	})
}
