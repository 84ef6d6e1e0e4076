package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/demo"
	"github.com/delaycast/delaycast/node"
)

func view(t *testing.T, s *node.Spectator) {
	t.Helper()
	viewer, err := s.Watch(t.Context(), node.Pick{Round: 1})
	must(t, err)
	go func() { _, _ = io.Copy(io.Discard, viewer) }()
}

func TestSpectatorTellsAPauseFromALostSource(t *testing.T) {
	b, c := newTab(t), newCup(t)
	m := c.open(t, markup, node.Settings{Players: []string{"alice"}, Delay: time.Second, Interval: 100 * time.Millisecond, HoldPauses: true})
	spectator, server := watch(t, m.WatchTicket())
	view(t, spectator)
	b.open(server.SignInURL())
	b.shows(".hero", "Waiting")
	alice := record(t, m, "alice", "e4")
	b.shows(".hero", "On air")
	b.shows(".stats", "Buffer")

	b.reach("Choose a name to speak")
	b.keys("&amp;fan\r")
	b.shows("[aria-label=Roster]", "&amp;fan")
	b.reach("Say something as &amp;fan")
	b.keys(markup)
	// A line that finds no peer yet stays in the field.
	b.until(`$(".said")?.textContent === %q || $("form").requestSubmit()`, markup)
	b.isSound()

	alice.recorder.SetPaused(true)
	b.shows(".hero", "Paused")
	alice.recorder.SetPaused(false)
	b.shows(".hero", "On air")
	alice.stop()
	b.shows(".hero", "Source lost")

	b.press("Overlay for OBS")
	b.shows(".caption", markup)
	b.until(`[document.documentElement, document.body].map((e) => getComputedStyle(e)).every((s) => s.backgroundColor === "rgba(0, 0, 0, 0)" && s.colorScheme === "normal")`)
	must(t, server.Close())
	b.until(`document.body.innerText === ""`)
}

func TestEachPageShowsTheCountdown(t *testing.T) {
	b, c := newTab(t), newCup(t)
	m := c.open(t, markup, node.Settings{Players: []string{"alice"}, Casters: []string{"carol"}, Delay: time.Hour, CasterDelay: 40 * time.Minute})
	counts := func(from string) {
		t.Helper()
		b.until(`/^%s\d:\d\d$/.test(window.first = $(".figure").textContent)`, from)
		b.until(`$(".figure").textContent < window.first`)
		b.isSound()
	}
	b.open(c.server.Process().PublicURL)
	b.shows(".entry", "Waiting")
	b.isSound()
	alice := record(t, m, "alice", "e4")
	b.keys("\t\r")
	counts("5")
	b.press("Copy the ticket")
	b.until(`await navigator.clipboard.readText() === %q`, m.WatchTicket())
	b.until(`(await (await fetch($("a[download]").href)).text()).trim() === %q`, m.WatchTicket())

	spectator, server := watch(t, m.WatchTicket())
	view(t, spectator)
	b.open(server.Process().URL)
	counts("5")
	b.shows("[aria-label=Chat]", "Sign in")

	ticket, err := m.SeatTicket("carol")
	must(t, err)
	caster, server := watch(t, ticket)
	view(t, caster)
	b.open(server.SignInURL())
	counts("3")
	b.shows("[role=alert]", "delay your video by 20 min")

	cfg := config(t)
	relay, err := node.NewRelay(t.Context(), m.RelayTicket(), cfg)
	must(t, err)
	b.open(serve(t, relay, cfg.Dir).Process().URL)
	counts("5")

	b.open(alice.server.SignInURL())
	b.until(`$(".verdict").textContent === "Recording" && $(".strip .held")`)
	must(t, alice.recorder.Close())
	b.shows(".verdict", "Safe to quit")
	b.isSound()
}

func TestDemoShowsBothCopies(t *testing.T) {
	b := newTab(t)
	ctx, stop := context.WithCancel(t.Context())
	lines, results := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := demo.Serve(ctx, console.New(results, io.Discard, true), "0")
		_ = results.Close()
		ended <- err
	}()
	defer func() {
		stop()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the demo ended with %v", err)
		}
	}()
	var page struct{ URL string }
	for scanner := bufio.NewScanner(lines); page.URL == "" && scanner.Scan(); {
		must(t, json.Unmarshal(scanner.Bytes(), &page))
	}
	go func() { _, _ = io.Copy(io.Discard, lines) }()

	b.open(page.URL)
	b.until(`(([live, past]) => past > 0 && live - past >= 7.9)($$(".courts time").map((e) => Number(e.textContent))) && $$(".ball").length === 2`)
	b.isSound()
	b.press("The host's dashboard")
	b.shows("[aria-label=Seats]", "alice")
}
