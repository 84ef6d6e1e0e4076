package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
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
	b.shows("[aria-label=Waiting]", markup)
	b.isSound()
	alice := record(t, m, "alice", "e4")
	b.shows(".entry", "Airs in")
	b.until(`$(".entry").focus() ?? true`)
	b.keys("\r")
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

func TestPublicPagePutsWhatIsOnFirstAndStopsItsClock(t *testing.T) {
	b, c := newTab(t), newCup(t)
	for _, name := range []string{"a", "b", "c"} {
		c.open(t, name, quick("ann", "ben"))
	}
	m := c.open(t, "the $final!", quick("ann", "[ZZ] bob"))
	bob, public := record(t, m, "[ZZ] bob", "e4"), c.server.Process().PublicURL
	b.open(public + "no/such/page")
	b.shows("h1", "there is no page")
	b.isSound()
	b.press("Go to the first page")
	b.until(`$(".card").matches(".entry") && $(".entry").textContent.includes("On air") && $$("[aria-label=Waiting] li").length === 3`)
	b.isSound()
	b.keys("\t\r")

	b.press("Copy the command")
	command := `delaycast watch "` + public + `?match=the+%24final%21" --out-dir replays --http 0`
	b.until(`await navigator.clipboard.readText() === %q`, command)
	ticket, err := node.FetchTicket(t.Context(), strings.Split(command, `"`)[1])
	if err != nil || ticket.Match() != m.Name() {
		t.Errorf("the command's address gives %v, %v", ticket, err)
	}

	b.until(`$(".figure").textContent > "0:00"`)
	bob.stop()
	b.shows(".hero", "Held up")
	b.until(`((was) => new Promise((wake) => setTimeout(() => wake(window.still = was === $(".figure").textContent), 4000)))($(".figure").textContent)`)
	b.until(`window.still`)
	b.isSound()
}

func TestCastersOverlayWorksElsewhereAndOpensNothingElse(t *testing.T) {
	b, c := newTab(t), newCup(t)
	long := strings.Repeat("W", 60)
	m := c.open(t, long, node.Settings{Players: []string{long}, Casters: []string{"carol"}, Delay: time.Hour, CasterDelay: time.Second})
	record(t, m, long, "e4")
	caster, server := watch(t, ticketOf(t, m, "carol"))
	view(t, caster)
	b.open(server.SignInURL())
	b.press("Copy the overlay's address")
	b.shows(".toasts", "Copied")
	b.isSound()
	address, err := b.text(`await navigator.clipboard.readText()`)
	must(t, err)
	b.press("Sign out")
	b.shows("h1", "Sign in")

	b.open(address)
	b.shows(".caption", "On air")
	b.until(`location.href === %q && sessionStorage.length === 0`, address)
	b.until(`$$(".caption, .caption *").every((e) => e.getBoundingClientRect().right <= innerWidth || e.closest("b"))`)
	b.isSound()
	const status = `(await fetch(%q, {headers: {Authorization: "Bearer " + %s}})).status === 401`
	for _, route := range []string{"api/status", "api/news", "api/chat", "metrics"} {
		b.until(status, route, `location.hash.slice("#secret=".length)`)
	}
	b.until(status, "api/overlay", `""`)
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
	b.shows("[aria-label=semi-1]", "alice")
}
