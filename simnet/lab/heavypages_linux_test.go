package lab

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// limit gives a machine an uplink of some bytes a second, with the long queue of a home router.
func (b *box) limit(rate int) *box {
	b.sh(fmt.Sprintf("tc qdisc add dev eth0 root tbf rate %dbps burst 4kb latency 1s", rate))
	return b
}

// No page can carry two others, half of them cannot carry one, and one gives nothing.
func TestPagesCarryAHeavyPlayOnThinUplinks(t *testing.T) {
	const seconds, delay = 30, 20 * time.Second
	l := newLab(t)
	l.rate = 100_000
	at := l.public()
	l.startHost(at, "--shield", "--delay", delay.String())
	var pages []*page
	for _, uplink := range []int{190_000, 190_000, 150_000, 90_000, 60_000} {
		pages = append(pages, l.public().routed().limit(uplink).browse(task{}))
	}
	l.awaitPages(2, pages...)
	pages = append(pages, l.public().routed().limit(60_000).browse(task{Options: map[string]any{"upload": false}}))
	l.awaitPages(2, pages...)

	player := l.record(l.public())
	before, began := at.uploaded(), time.Now()
	game := l.play(player, seconds)
	played := time.Since(began)
	l.must(player.in.Close())
	// How long after the delay each page has it all shows whether it was left behind.
	late := make([]time.Duration, len(pages))
	l.await("the whole play in each page", func() bool {
		for i, p := range pages {
			if late[i] == 0 && p.size() >= len(game) {
				late[i] = (time.Since(began) - played - delay).Round(100 * time.Millisecond)
			}
		}
		return !slices.Contains(late, 0)
	})
	for i, p := range pages {
		p.ends(game, "")
		t.Logf("page %d sent %.2f copies, began %v after the delay and ended %v after it", i,
			float64(p.box.uploaded())/float64(len(game)), (p.firstAt.Sub(began) - delay).Round(100*time.Millisecond), late[i])
	}
	copies := float64(at.uploaded()-before) / float64(len(game))
	if t.Logf("the host sent %.2f copies, with all headers", copies); copies > 3.5 {
		t.Error("that is over three and a half")
	}
	if slices.Max(late) > 4*time.Second {
		t.Error("a page was left behind")
	}
}
