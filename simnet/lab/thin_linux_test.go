package lab

import (
	"fmt"
	"testing"
	"time"
)

// The kernel holds each uplink to its rate, with a queue of a second, as in a cheap router.
func TestThinUplinks(t *testing.T) {
	const seconds = 40
	l := newLab(t)
	l.rate = 100_000
	server := l.public()
	l.startHost(server, "--delay", "40s")
	var viewers []*process
	for i := range 15 {
		home := l.public()
		home.sh(fmt.Sprintf("tc qdisc add dev eth0 root tbf rate %dkbit burst 3000 latency 1s", []int{500, 1000, 5000}[i%3]))
		viewers = append(viewers, l.watch(home))
		time.Sleep(200 * time.Millisecond)
	}
	player := l.record(l.public())
	game := l.play(player, seconds)
	ended := time.Now()
	l.whole(player, game, viewers...)

	late, down := time.Since(ended)-40*time.Second, 0
	for _, v := range viewers {
		down += v.box.downloaded()
	}
	copies, sent := float64(down)/float64(len(viewers)*len(game)), float64(server.uploaded())/float64(len(game))
	t.Logf("a spectator downloads %.2f copies and the host sends %.2f; the last is done %v after the delay", copies, sent, late.Round(100*time.Millisecond))
	if copies > 1.3 || sent > 4 {
		t.Error("that is too many")
	}
}
