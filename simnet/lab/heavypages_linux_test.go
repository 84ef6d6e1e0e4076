package lab

import (
	"fmt"
	"testing"
	"time"
)

// limit gives a machine an uplink of some bytes a second, with the long queue of a home router.
func (b *box) limit(rate int) *box {
	b.sh(fmt.Sprintf("tc qdisc add dev eth0 root tbf rate %dbps burst 4kb latency 1s", rate))
	return b
}

// keptUp wants pages to have shown a game that began at some time, the delay later and without a stall.
func (l *lab) keptUp(began time.Time, delay time.Duration, game []byte, pages ...*page) {
	l.t.Helper()
	for i, p := range pages {
		late := p.firstAt.Sub(began) - delay
		l.t.Logf("page %d sent %.2f copies and got %.2f, began %v after the delay, and stalled for at most %v", i,
			copiesOf(game, p.box.uploaded()), copiesOf(game, p.box.downloaded()), late.Round(100*time.Millisecond), p.stall.Round(10*time.Millisecond))
		if late > 3*time.Second || p.stall > time.Second {
			l.t.Error("it was left behind")
		}
	}
}

func copiesOf(game []byte, bytes int) float64 { return float64(bytes) / float64(len(game)) }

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
	taker := l.public().routed().limit(60_000).browse(task{Options: map[string]any{"upload": false}})
	pages = append(pages, taker)
	l.awaitPages(2, pages...)

	player := l.record(l.public())
	before, began := at.uploaded(), time.Now()
	game := l.play(player, seconds)
	l.pagesWhole(player, game, pages...)
	l.keptUp(began, delay, game, pages...)
	copies := copiesOf(game, at.uploaded()-before)
	if t.Logf("the host sent %.2f copies, with all headers", copies); copies > 3.5 {
		t.Error("that is over three and a half")
	}
	if copiesOf(game, taker.box.uploaded()) > 0.2 {
		t.Error("acknowledging a play takes over a fifth of its rate")
	}
}

// The host dies while blocks are flowing, and one more page comes after that. A relay gives to all
// its neighbours as it has room, so these need not carry the play among themselves.
func TestPagesGetAHeavyGameThroughARelay(t *testing.T) {
	const delay = 20 * time.Second
	l := newLab(t)
	l.rate = 100_000
	host, relay := l.startHost(l.public(), "--shield", "--delay", delay.String()), l.public()
	l.startRelay(relay)
	var pages []*page
	for range 5 {
		pages = append(pages, l.public().routed().limit(150_000).browse(task{}))
	}
	l.awaitPages(2, pages...)

	player := l.record(l.public())
	began := time.Now()
	game := l.play(player, 22)
	host.kill()
	late := l.public().routed().limit(150_000).browse(task{})
	game = append(game, l.play(player, 13)...)
	l.pagesWhole(player, game, append(pages, late)...)
	l.keptUp(began, delay, game, pages...)
	copies := copiesOf(game, relay.uploaded())
	if t.Logf("the relay sent %.2f copies, with all headers", copies); copies > 1.2*float64(len(pages)+1) {
		t.Error("that is more than one for each page")
	}
}
