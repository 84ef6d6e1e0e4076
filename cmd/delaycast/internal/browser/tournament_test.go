package browser

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// An entrant has started its recorder once, for the whole tournament.
type entrant struct {
	*node.Player
	server *web.Server
}

func enter(t *testing.T, ticket node.Ticket) entrant {
	t.Helper()
	cfg := config(t)
	player, err := node.NewPlayer(ticket, cfg)
	must(t, err)
	return entrant{player, serve(t, player, cfg.Dir)}
}

// begin starts a game, once the player has heard that it goes to a match.
func (e entrant) begin(t *testing.T, match, bytes string) *node.Recorder {
	t.Helper()
	testkit.Eventually(t, patience, "the next game to go to "+match, func() bool { return e.Status().Tournaments[0].Next == match })
	recorder, err := e.Record(node.PlayConfig{Name: "game.rep"})
	must(t, err)
	_, err = io.WriteString(recorder, bytes)
	must(t, err)
	return recorder
}

func (e entrant) play(t *testing.T, match, bytes string) {
	t.Helper()
	must(t, errors.Join(e.begin(t, match, bytes).Close(), e.WaitConfirmed(t.Context())))
}

// copied presses a button, and returns the ticket that it copies.
func (b tab) copied(label string) node.Ticket {
	b.t.Helper()
	b.until(`await navigator.clipboard.writeText("") ?? true`)
	b.press(label)
	b.until(`await navigator.clipboard.readText()`)
	text, err := b.text(`await navigator.clipboard.readText()`)
	must(b.t, err)
	ticket, err := node.ParseTicket(text)
	must(b.t, err)
	return ticket
}

func (b tab) pair(name, title string, players ...string) {
	b.t.Helper()
	b.press("New match")
	b.keys(name + "\t" + title + "\t3")
	for _, player := range players {
		b.reach(player)
		b.keys(" ")
	}
	b.press("Create")
	b.shows("h1", title+": "+strings.Join(players, " v "))
}

func TestKnockoutRunsFromTheDashboardAlone(t *testing.T) {
	b, c := newTab(t), newCup(t)
	b.open(c.server.SignInURL())
	b.press("New tournament")
	b.keys("cup\tAnn, Bob, Cy, Di\t2\t\t\t\tSpring Cup\t \r")
	b.shows("h1", "Spring Cup")
	b.press("Add a player or caster")
	b.keys("Eve\r")
	players := map[string]entrant{}
	for _, name := range []string{"Ann", "Cy", "Eve"} {
		players[name] = enter(t, b.copied("Copy the ticket of "+name))
		b.shows("[aria-label=Tickets] li", name+"Ready")
	}
	b.shows("[aria-label=Tickets] li", "BobNot connected")
	b.shows("[aria-label=Tickets]", "On the public page, at /?tournament=cup")
	fan, _ := watch(t, b.copied("Copy the watch ticket"))

	b.pair("semi-1", "First semi-final", "Ann", "Bob")
	falseStart := players["Ann"].begin(t, "semi-1", "false start")
	b.shows("h1", "game 1")
	b.press("Void Round 1 of Ann")
	b.press("Void")
	b.shows("[aria-label=Rounds] .chip", "Void")
	_ = falseStart.Close() // it may have heard
	players["Ann"].play(t, "semi-1", "remake")
	b.press("Score…")
	b.keys("1\r")
	b.shows("h1", "1-0")
	b.isSound()

	b.pair("semi-2", "Second semi-final", "Cy", "Di")
	players["Cy"].play(t, "semi-2", "second")
	b.press("Score…")
	b.keys("1\r")
	b.shows("h1", "1-0")
	b.press("Replace Cy")
	b.keys("E")
	b.isSound()
	b.press("Replace")
	b.until(`/Eve v Di(, game 1)?, 1-0$/.test($("h1").textContent)`)
	players["Eve"].play(t, "semi-2", "substitute")
	b.press("Close…")
	b.press("Close the match")

	b.pair("final", "Last", "Ann", "Eve")
	b.press("Title…")
	b.keys("Final\r")
	b.shows("h1", "Final: Ann v Eve")
	players["Ann"].play(t, "final", "final")

	b.press("Spring Cup")
	cup, err := c.Tournament("cup")
	must(t, err)
	say(t, cup, fan, "fan", "what a final")
	b.shows("[role=log]", "what a final")
	b.press("Mute fan")
	b.shows("[aria-label=Roster]", "muted")
	b.press("Rules…")
	b.keys("30\t \r")
	b.shows("[aria-label=Chat]", "One line in 30 s · Closed to newcomers")
	b.isSound()
	b.press("All matches")
	b.shows("[aria-label=cup]", "3 of 5 players connected")
	b.isSound()
	b.press("Spring Cup")
	b.press("Close…")
	b.press("Close the tournament")
	testkit.Eventually(t, patience, "the end", func() bool { return cup.PublicStatus().Closed })

	b.press("Delete…")
	all := b.saves("Download all", "cup.zip")
	z, err := zip.NewReader(bytes.NewReader(all), int64(len(all)))
	must(t, err)
	var replays []string
	for _, file := range z.File {
		if strings.Contains(file.Name, "/replays/") {
			replays = append(replays, strings.Replace(file.Name, "/replays", "", 1))
		}
	}
	if got := strings.Join(replays, " "); got != "semi-1/Ann/002-game.rep semi-2/Cy/001-game.rep semi-2/Eve/001-game.rep final/Ann/001-game.rep" {
		t.Errorf("the replays are %s", got)
	}
	b.press("Delete for good")
	b.shows("main", "There is no match yet")
}

// springCup has had a semi-final, and has a final.
func springCup(t *testing.T, c cup) (*node.Tournament, entrant) {
	t.Helper()
	s := quick("Ann", "Bob", "Cy")
	s.Title, s.Public, s.Casters = "Spring Cup", true, []string{"dan"}
	tournament, err := c.OpenTournament("cup", s)
	must(t, err)
	semi, err := c.OpenMatch("semi", node.Settings{Tournament: "cup", Title: "Semi-final", BestOf: 3, Players: []string{"Ann", "Bob"}})
	must(t, err)
	ann := enter(t, ticketOf(t, tournament, "Ann"))
	ann.play(t, "semi", "one")
	ann.play(t, "semi", "two")
	must(t, errors.Join(semi.SetScore("2-0"), c.CloseMatch("semi")))
	final, err := c.OpenMatch("final", node.Settings{Tournament: "cup", Title: "Final", Players: []string{"Ann", "Cy"}})
	must(t, errors.Join(err, final.SetScore("0-1")))
	return tournament, ann
}

func TestLatecomerIsToldNoResultUntilAsked(t *testing.T) {
	b, c := newTab(t), newCup(t)
	tournament, ann := springCup(t, c)
	ann.begin(t, "final", "three")
	const veiled = `!/2-0|0-1|game \d|Round \d|v Cy/.test(document.body.innerText + document.title)`
	public := c.server.Process().PublicURL
	b.open(public)
	b.shows("h1", "Spring Cup")
	b.shows(".entry", "On air")
	b.shows("[aria-label=Over]", "Semi-final: Ann v Bob")
	b.shows(".command", `delaycast watch "`+public+`?tournament=cup" --out-dir replays --http 0`)
	b.until(veiled)
	b.isSound()

	b.press("Semi-final: Ann v Bob")
	b.shows(".command", "?tournament=cup")
	b.until(veiled)
	b.isSound()
	b.press("Show the first game")
	if got := b.saves("Replay of Round 1 of Ann", "game.rep"); string(got) != "one" {
		t.Errorf("the replay holds %q", got)
	}
	b.until(`$$("[aria-label=Rounds] li").length === 1`)
	b.press("Show results")
	b.shows("h1", "Semi-final: Ann v Bob, 2-0")
	b.until(`$$("[aria-label=Rounds] li").length === 2`)
	b.press("All matches")
	b.shows(".entry", "Final: Ann v Cy, game 1, 0-1")

	_, server := watch(t, tournament.WatchTicket())
	b.open(server.SignInURL())
	b.shows("[aria-label=Matches] li", "Semi-final: Ann v Bob")
	b.shows(".hero", "On air")
	b.until(veiled)
	b.isSound()
	b.press("Show results")
	b.shows("h1", "Final: Ann v Cy, game 1, 0-1")
	b.press("Overlay for OBS")
	b.shows(".caption", "Final: Ann v Cy, game 1, 0-1Spring Cup")
}

func TestPlayerSeesWhereTheNextGameGoes(t *testing.T) {
	b, c := newTab(t), newCup(t)
	tournament, ann := springCup(t, c)
	b.open(ann.server.SignInURL())
	b.shows("[aria-label='Next game']", "Your next game goes to final.")
	b.shows(".seats", "Round 2 in semi")
	must(t, c.CloseMatch("final"))
	b.shows("[aria-label='Next game']", "stays on this machine")
	friendly := ann.begin(t, "", "friendly")
	b.shows(".verdict", "Not on the air")
	must(t, friendly.Close())
	b.shows(".verdict", "Between games")
	b.isSound()

	cfg := config(t)
	relay, err := node.NewRelay(t.Context(), tournament.RelayTicket(), cfg)
	must(t, err)
	b.open(serve(t, relay, cfg.Dir).Process().URL)
	b.shows("[aria-label=Matches]", "Semi-final")
	b.isSound()
}

func TestCasterWhoStallsOrVanishesRaisesAnAlert(t *testing.T) {
	b, c := newTab(t), newCup(t)
	m := c.open(t, "final", node.Settings{Players: []string{"alice"}, Casters: []string{"dan"}, Delay: 10 * time.Minute, CasterDelay: time.Second, Interval: 200 * time.Millisecond})
	caster, _ := watch(t, ticketOf(t, m, "dan"))
	alice := record(t, m, "alice", "e4")
	b.open(c.server.SignInURL())
	b.press("final")
	b.shows("[aria-label=Tickets] li", "danReady")
	b.shows(".seats", "Recording")
	b.until(`!$(".alerts a")`)
	alice.stop()
	b.shows(".alerts", "Caster stalled dan in final")
	must(t, caster.Close())
	b.shows(".alerts", "Caster not connected dan in final")
}

func TestCasterSwitchesBetweenMatchesAndPlayers(t *testing.T) {
	b, c := newTab(t), newCup(t)
	tournament, ann := springCup(t, c)
	_, err := c.OpenMatch("third", node.Settings{Tournament: "cup", Title: "Third place", Players: []string{"Bob", "Cy"}})
	must(t, err)
	ann.begin(t, "final", "three")
	_, server := watch(t, ticketOf(t, tournament, "dan"))
	b.open(server.SignInURL())
	b.shows("h1", "Final: Ann v Cy, game 1, 0-1")
	b.press("Join, to speak")
	b.reach("Say something as dan")
	b.press("Follow Third place")
	b.shows("h1", "Third place: Bob v Cy")
	b.press("Follow Cy")
	b.until(`$$("[aria-label=Matches] button").some((e) => e.ariaLabel === "Follow Bob")`)
	b.isSound()
	b.press("Overlay for OBS")
	b.shows(".caption", "Third place: Bob v Cy")
	b.isSound()

	b.open(server.Process().URL)
	b.press("Follow what is on")
	b.shows("h1", "Final")
	b.press("Overlay for OBS")
	b.shows(".caption", "Final: Ann v Cy, game 1, 0-1")
}
