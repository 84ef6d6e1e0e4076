package lab

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/simnet/internal/harness"
)

func TestHostsUploadToPagesAgainstCommands(t *testing.T) {
	harness.Measurement(t)
	const audience, seconds = 12, 60
	upload := func(gather func(*lab)) (bytesPerSecond float64) {
		t.Run("", func(t *testing.T) {
			l := newLab(t)
			l.rate = 2300
			at := l.public()
			l.startHost(at, "--shield")
			gather(l)
			player := l.record(l.public())
			l.play(player, 30)
			before, began := at.uploaded(), time.Now()
			l.play(player, seconds)
			bytesPerSecond = float64(at.uploaded()-before) / time.Since(began).Seconds()
		})
		return bytesPerSecond
	}
	commands := upload(func(l *lab) {
		for range audience {
			l.watch(l.public())
		}
	})
	pages := upload(func(l *lab) {
		page := l.public().routed().browse(task{Tabs: audience})
		l.await("the audience", func() bool { status, _ := page.now(); return status.Pages >= 3 })
		l.t.Cleanup(func() {
			if status, got := page.now(); len(got) < seconds*l.rate || status.Audience != audience {
				t.Errorf("a page has %d bytes, and counts %d people", len(got), status.Audience)
			}
		})
	})
	if t.Logf("the host sends %.0f B/s to pages and %.0f to commands: %.2f times", pages, commands, pages/commands); pages > 1.25*commands {
		t.Error("that is over a quarter more")
	}
}

func TestPagesMemoryOverAnHour(t *testing.T) {
	harness.Measurement(t)
	l := newLab(t)
	l.rate = 20_000
	l.startHost(l.public())
	page := l.public().routed().browse(task{Tabs: 2, flags: []string{"--js-flags=--expose-gc", "--enable-precise-memory-info"}})
	l.awaitPages(1, page)
	player := l.record(l.public())
	var game []byte
	var heaps []int
	for range 12 {
		game = append(game, l.play(player, 300)...)
		status, _ := page.now()
		heaps = append(heaps, status.Heap)
		t.Logf("after %d minutes, two spectators hold %.1f MB", 5*len(heaps), float64(status.Heap)/1e6)
	}
	l.pagesWhole(player, game, page)
	growth := float64(heaps[11]) / float64(heaps[1])
	if t.Logf("that is %.2f times what they held after 10", growth); growth > 1.15 {
		t.Error("it is not flat")
	}
}
