package browser

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestOrganiserWorksByKeyboard(t *testing.T) {
	b, c := newTab(t), newCup(t)
	b.open(c.server.Process().URL)
	b.reach("Secret")
	b.keys("guess\r")
	b.shows("[role=alert]", "does not open this")
	secret, err := os.ReadFile(filepath.Join(c.dir, "secrets", "host-admin"))
	must(t, err)
	b.keys(strings.TrimSpace(string(secret)) + "\r")
	b.shows("main", "There is no match yet")

	// A refusal keeps what was typed.
	b.press("New match")
	b.keys(markup + "\talice, bob\t99999\r")
	b.shows("dialog [role=alert]", "delay")
	b.keys("\b\b\b\r")
	b.shows("h1", markup)
	m, err := c.Match(markup)
	must(t, err)
	if s := m.Settings(); s.Delay != 99*time.Second || len(s.Players) != 2 || !s.HoldPauses {
		t.Fatalf("the match has %+v", s)
	}

	b.shows("[aria-label=Tickets]", "not on the public page")
	b.press("Publish…")
	b.press("Publish")
	b.shows("[aria-label=Tickets]", "On the public page")

	old, err := m.SeatTicket("bob")
	must(t, err)
	b.press("Reissue bob")
	b.press("Reissue")
	b.shows(".toasts", "bob has a new ticket")
	b.press("Copy the ticket of bob")
	ticket, err := m.SeatTicket("bob")
	must(t, err)
	b.until(`await navigator.clipboard.readText() === %q && %t && !document.body.innerText.includes("dc-")`, ticket, ticket.String() != old.String())

	b.press("Add a seat")
	b.keys("carol\t \r")
	b.shows("[aria-label=Tickets]", "video delay 69 s")

	spectator, _ := watch(t, m.WatchTicket())
	say(t, m, spectator, "&amp;fan", markup)
	b.shows("[role=log] .said", markup)
	b.press("Mute &amp;fan")
	b.shows("[aria-label=Roster]", "muted")
	b.shows("[aria-label=Events]", "&amp;fan has been muted.private")
	b.isSound()

	b.press("Close…")
	b.press("Close the match")
	b.press("Delete…")
	b.press("Delete for good")
	b.shows("main", "There is no match yet")
	must(t, c.server.Close())
	b.shows("[role=alert]", "does not answer")
}

func TestDashboardShowsTroubleBeforeItAirs(t *testing.T) {
	b, c := newTab(t), newCup(t)
	slow := c.open(t, "slow", node.Settings{Players: []string{"alice", markup}, Delay: 10 * time.Minute, Interval: 200 * time.Millisecond})
	same := c.open(t, "same", node.Settings{Players: []string{"a", "b", "c"}, Delay: 4 * time.Second, Interval: 200 * time.Millisecond, SameGame: true})
	alice := record(t, slow, "alice", "e4")
	record(t, same, "a", "e4")
	twin, stray := record(t, same, "b", "e4"), record(t, same, "c", "e4")
	b.open(c.server.SignInURL())
	b.until(`["released", "spreading", "held"].every((state) => $("[aria-label=same] .strip ." + state))`)
	b.shows("[aria-label=same]", "3 of 3 agree")
	// Until a play has its round, a difference makes it another game.
	testkit.Eventually(t, patience, "c to be in round 1", func() bool { return stray.Status().Matches[0].Rounds[0].Number == 1 })
	_, err := io.WriteString(stray.recorder, "d4")
	must(t, err)
	b.shows("[aria-label=same]", "2 of 3 agree")
	b.shows(".alerts", "Diverged c in same")
	b.until(`location.hash === "" && document.cookie === "" && localStorage.length === 0 && !$("[aria-label=slow] .strip .missing")`)
	b.isSound()

	// A seat that was measured has a line, and one that never was has only holes.
	b.press("slow")
	const roundTrip = `$$(".diagnostics > li")[%d].querySelector(".chart")`
	b.until(roundTrip+`.querySelector(".line").getAttribute("d") && / m?s$/.test(`+roundTrip+`.textContent)`, 1, 1)
	b.until(`((c) => c.querySelector(".holes").getAttribute("d") && !c.querySelector(".line").getAttribute("d") && c.textContent.endsWith("—"))(`+roundTrip+`)`, 2)

	twin.stop()
	alice.stop()
	b.until(`/Gap airs in \d+:\d\d alice in slow/.test($(".alerts a").textContent) && $(".strip .missing")`)
	// Another seat has the same game, so this one is no danger.
	b.shows(".alerts .warn", "Out of touch b in same")
	b.isSound()
}

func TestProblemOfTheHostIsToldOnceAndHidesNoOther(t *testing.T) {
	b, c := newTab(t), newCup(t)
	settings := node.Settings{Players: []string{"alice"}, Delay: 10 * time.Minute, Interval: 200 * time.Millisecond}
	c.open(t, "semi", settings)
	final := c.open(t, "final", settings)
	copied := node.Config{Dir: t.TempDir(), Listen: []string{"/ip4/127.0.0.1/tcp/0"}}
	must(t, os.CopyFS(copied.Dir, os.DirFS(c.dir)))
	twin, err := node.NewHost(copied)
	must(t, err)
	t.Cleanup(func() { must(t, twin.Close()) })
	alice := record(t, final, "alice", "e4")
	b.open(c.server.SignInURL())
	b.shows(".seats", "Recording")
	alice.stop()
	b.shows(".alerts", "Another copy of this host's folder is running")
	b.shows(".alerts", "Gap airs in")
	b.until(`$$(".alerts a").length === 2 && $$(".alerts > *")[1].getBoundingClientRect().right <= innerWidth`)
	b.until(`!$(".alerts a").click()`)
	b.shows("main p[role=alert]", "stop one of the two")
	b.isSound()
}

func TestNothingMovesUnderThePointer(t *testing.T) {
	b, c := newTab(t), newCup(t)
	m := c.open(t, "final", node.Settings{Players: []string{"bob", "cy", "dan"}, Delay: 10 * time.Minute, Interval: 200 * time.Millisecond})
	bob := record(t, m, "bob", "e4")
	b.open(c.server.SignInURL())
	b.press("final")
	b.shows(".seats", "Recording")
	const button = `$("[aria-label='Copy the ticket of cy']").getBoundingClientRect()`
	b.until(`window.aim = ` + button)
	stays := func() { b.until(`%s.top === aim.top && %[1]s.left === aim.left`, button) }

	// Trouble moves nothing, wherever the mouse is.
	bob.stop()
	b.shows(".alerts", "Gap airs in")
	stays()
	// Under the mouse, neither does a bot that changes the seats.
	b.until(`dispatchEvent(new PointerEvent("pointermove", {pointerType: "mouse", clientX: aim.x + 5, clientY: aim.y + 5}))`)
	must(t, m.RemoveSeat("bob"))
	b.shows("[aria-label=Tickets] [data-gone]", "bob")
	stays()
	b.until(`dispatchEvent(new PointerEvent("pointermove", {pointerType: "mouse"})) && !$("[aria-label=Tickets] [data-gone]")`)

	b.press("New match")
	b.keys("Final\tcy; dan\r")
	b.shows("dialog [role=alert]", "already")
	b.press("Cancel")
	b.until(`%s.top < aim.top`, button)
	must(t, c.server.Close())
	b.until(`window.aim = ` + button)
	b.shows("[role=alert]", "does not answer")
	stays()
}

func TestAnotherOriginCannotAdminister(t *testing.T) {
	b, c := newTab(t, "CORS", "frame", "Framing"), newCup(t)
	m := c.open(t, "final", node.Settings{Players: []string{"alice"}})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><body>another port`)
	}))
	defer other.Close()
	b.open(c.server.SignInURL())
	b.shows("main", "final")

	// The tab is signed in, and this page even knows the secret.
	b.open(other.URL)
	url, secret, _ := strings.Cut(c.server.SignInURL(), "#secret=")
	const attempt = `await fetch(%q, {method: "POST", body: '{"match":"final"}', credentials: "include", ...%s}).then((r) => r.ok, () => false) === false`
	b.until(attempt, url+"api/match/close", `{mode: "no-cors"}`)
	b.until(attempt, url+"api/match/close", `{headers: {Authorization: "Bearer `+secret+`"}}`)
	b.until(`sessionStorage.length === 0 && document.cookie === ""`)
	if m.Status().Closed {
		t.Error("the match was closed")
	}
}

func TestModeratorMissesNoChat(t *testing.T) {
	b, c := newTab(t), newCup(t)
	m := c.open(t, "final", node.Settings{Players: []string{"alice"}})
	b.open(c.server.SignInURL())
	b.shows("main", "final")
	spectator, _ := watch(t, m.WatchTicket())
	say(t, m, spectator, "dave", "while you were away")
	b.shows("[aria-label=final]", "New chat")
	b.press("final")
	b.shows("[role=log] .said", "while you were away")

	_, err := m.AddCaster("dave")
	must(t, err)
	say(t, m, spectator, "dave", "it is me")
	b.shows("[role=log] li", "dave: spectator it is me")
	b.press("Mute dave: spectator")
	b.until(`$$("[aria-label=Roster] li").map((e) => e.textContent).join() === "aliceseat,davecasterMute,davemutedchatUnmute"`)
	b.press("All matches")
	b.until(`$("[aria-label=final]") && !$("main").textContent.includes("New chat")`)
}

func TestReadSecretIsOfferedNoOrderAndCanSignOut(t *testing.T) {
	b, c := newTab(t), newCup(t)
	m := c.open(t, "final", quick("alice"))
	play(t, ticketOf(t, m, "alice"), "", "e4")
	secret, err := os.ReadFile(filepath.Join(c.dir, "secrets", "host-read"))
	must(t, err)
	b.open(c.server.Process().URL + "#secret=" + strings.TrimSpace(string(secret)))
	const buttons = `$$("button").map((e) => e.textContent).join() === "Sign out"`
	b.shows("main", "final")
	b.until(buttons)
	b.press("final")
	b.shows("[aria-label=Rounds]", "Over")
	b.until(buttons)
	b.isSound()
	b.press("Sign out")
	b.shows("h1", "Sign in")
	b.until(`sessionStorage.length === 0`)
}
