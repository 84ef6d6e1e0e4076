package tournaments

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/campaign"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// TestCampaignOfTournaments runs a knockout through a random schedule of faults, for each seed.
func TestCampaignOfTournaments(t *testing.T) {
	campaign.Run(t, max(*campaign.Schedules/9, 1), func(t *testing.T, seed uint64, total *campaign.Tally) {
		harness.RunAlone(t, seed, node.Settings{Delay: delay}, harness.Lossy, func(s scene) {
			k := &knockout{scene: s, Schedule: campaign.New(s.Scene, rand.New(rand.NewPCG(seed, 5)), total)}
			k.run(seed%3 == 2)
		})
	})
}

// A knockout is a tournament under a schedule. The test's goroutine is its organiser, and strikes
// the faults while it waits.
type knockout struct {
	scene
	*campaign.Schedule
	people  []*person // the host is the first
	players map[string]*person
	// placed is the match that each player's next game belongs to.
	placed   map[string]string
	sameGame map[string]bool
	games    []*game
	// restored says that the host has lost what it stored since a backup, and forgot that it had
	// lost some of the organiser's acts with that.
	restored, forgot bool
	following        sync.WaitGroup

	mu   sync.Mutex
	acts []*act
	seen []*sighting
	// toldClosed has the matches whose closing a spectator knew before any restore.
	toldClosed map[string]bool
}

// A game is what one player recorded.
type game struct {
	*stage.Game
	player *person
	// match is empty for one between matches.
	match         string
	whole         []byte
	began, voided time.Time
	// round is its number in the archive, once it is judged.
	round int
}

// An act is something that the organiser did.
type act struct {
	name  string
	do    func() error
	shows func(node.Status) bool
	// follows is when the last byte was written that must air before the act is told.
	follows time.Time
	// lead is how much sooner it may be: a new seat's first blocks name it, from when they pass the gate.
	lead time.Duration
}

func (k *knockout) run(restores bool) {
	defer k.ShowDiary()
	k.Must(k.Host.DeleteMatch(stage.MatchName))
	k.open(node.Settings{})
	k.placed, k.sameGame, k.players = map[string]string{}, map[string]bool{}, map[string]*person{}
	k.toldClosed = map[string]bool{}
	k.gather()
	k.planFaults(restores)

	k.pairUp("semi-1", "ann", "bob")
	k.pairUp("semi-2", "cy", "di")
	for number := range 1 + k.Random.IntN(2) {
		k.playRound(number, []string{"ann", "bob"}, []string{"cy", "di"})
	}
	k.closeMatch("semi-1", "ann", "bob")
	k.playRound(0, []string{"ann"}, []string{"cy", "di"})
	k.closeMatch("semi-2", "cy", "di")
	k.pairUp("final", "ann", "cy")
	k.playRound(0, []string{"ann", "cy"}, []string{"bob"})
	if k.Random.IntN(2) == 0 {
		k.substitute("final", "cy", "di")
		k.playRound(1, []string{"ann", "di"}, []string{"cy"})
	}
	k.act("the closing", func() error { return k.Host.CloseTournament("cup") }, func(s node.Status) bool { return s.Tournaments[0].Closed })
	k.RunSteps()
	k.judge()
}

// act has the organiser do something, once the host is there.
func (k *knockout) act(name string, do func() error, shows func(node.Status) bool) {
	k.awaitUp(k.people[0])
	a := &act{name: name, do: do, shows: shows}
	for _, g := range k.games {
		// A host cannot hold its news back for what it has not heard of.
		if last, wrote := g.TimeOf(len(g.Bytes()) - 1); wrote && g.match != "" && g.voided.IsZero() && last.After(a.follows) && !k.troubled(g.player, g.began, time.Now()) {
			a.follows = last
		}
	}
	k.mu.Lock()
	k.acts = append(k.acts, a)
	k.mu.Unlock()
	k.Diary = append(k.Diary, fmt.Sprint(time.Since(k.Began), ": ", name))
	if err := do(); err != nil && !k.forgot {
		k.T.Fatalf("%s: %v", name, err)
	}
	k.Total.Add("acts of the organiser", 1)
}

// about makes an act on a match of that name, which the host may have lost.
func (k *knockout) about(match string, do func(*node.Match) error) func() error {
	return func() error {
		m, err := k.Host.Match(match)
		if err != nil {
			return err
		}
		return do(m)
	}
}

func inMatch(name string, holds func(node.MatchStatus) bool) func(node.Status) bool {
	return func(s node.Status) bool {
		return slices.ContainsFunc(s.Matches, func(m node.MatchStatus) bool { return m.Name == name && holds(m) })
	}
}

func (k *knockout) pairUp(match string, players ...string) {
	settings := node.Settings{Tournament: "cup", Players: players, SameGame: k.Random.IntN(3) == 0}
	k.act(fmt.Sprint(match, " is opened, same-game ", settings.SameGame), func() error {
		_, err := k.Host.OpenMatch(match, settings)
		return err
	}, inMatch(match, func(node.MatchStatus) bool { return true }))
	k.sameGame[match] = settings.SameGame
	for _, name := range players {
		k.placed[name] = match
	}
}

func (k *knockout) closeMatch(match string, players ...string) {
	k.act(match+" is closed", func() error { return k.Host.CloseMatch(match) }, inMatch(match, func(m node.MatchStatus) bool { return m.Closed }))
	for _, name := range players {
		delete(k.placed, name)
	}
}

func (k *knockout) substitute(match, out, in string) {
	// A removal ends a play with what the host has, so an organiser first sees that it has all.
	for !k.isConfirmed(k.players[out]) {
		k.Wait(time.Second)
	}
	k.act(in+" stands in for "+out, k.about(match, func(m *node.Match) error {
		_, err := m.AddSeat(in)
		return errors.Join(err, m.RemoveSeat(out))
	}), inMatch(match, func(m node.MatchStatus) bool { return slices.Contains(m.Seats, in) }))
	k.mu.Lock()
	defer k.mu.Unlock()
	k.acts[len(k.acts)-1].lead = k.cup().Settings().Lead
	k.placed[in], k.placed[out] = match, ""
}

func (k *knockout) isConfirmed(p *person) bool {
	if k.awaitUp(p); time.Since(k.Began) > time.Hour {
		k.T.Fatalf("the plays of %s are never confirmed: %+v", p.Name, p.player.Status())
	}
	return !errors.Is(k.Within(time.Second, p.player.WaitConfirmed), context.DeadlineExceeded)
}

// playRound has each table play a game at once, perhaps after a false start, and scores the matches.
func (k *knockout) playRound(number int, tables ...[]string) {
	if k.Random.IntN(4) == 0 {
		started := k.begin(tables[:1], 6*time.Second)
		k.Wait(k.Between(2*time.Second, 6*time.Second))
		k.void(started)
		k.Wait(4 * time.Second)
	}
	length := k.Between(5*time.Second, 25*time.Second)
	k.begin(tables, length)
	k.Wait(length + k.Between(0, 3*time.Second))
	for _, table := range tables {
		if match, score := k.placed[table[0]], fmt.Sprint(len(k.games), "-", number); match != "" {
			k.act(match+" stands at "+score, k.about(match, func(m *node.Match) error { return m.SetScore(score) }),
				inMatch(match, func(m node.MatchStatus) bool { return m.Score == score }))
		}
	}
}

func (k *knockout) begin(tables [][]string, length time.Duration) []*game {
	// The host places a play by its age, which the network adds to.
	k.Wait(k.Between(2*time.Second, 6*time.Second))
	for _, name := range slices.Concat(tables...) {
		k.awaitUp(k.players[name])
	}
	first := len(k.games)
	for _, table := range tables {
		writes, id := k.Noise(length), fmt.Append(nil, "game ", len(k.games))
		for _, name := range table {
			p, match := k.players[name], k.placed[name]
			if !k.sameGame[match] {
				writes = k.Noise(length)
			}
			if p.down {
				continue
			}
			r, err := p.player.Record(node.PlayConfig{GameID: id})
			k.Must(err)
			k.games = append(k.games, &game{Game: p.Play(r, writes), player: p, match: match, whole: harness.Take{Writes: writes}.Bytes(), began: time.Now()})
			k.Diary = append(k.Diary, fmt.Sprintf("%v: game %d, of %s in %q, for %v", time.Since(k.Began), len(k.games)-1, name, match, length))
		}
	}
	return k.games[first:]
}

// void strikes out those of some games that the host is seen to be receiving.
func (k *knockout) void(games []*game) {
	for _, g := range games {
		m, err := k.Host.Match(g.match)
		if k.people[0].down || err != nil || !g.voided.IsZero() {
			continue
		}
		for _, r := range m.Status().Rounds {
			if r.Seat != "" && r.Seat != g.player.Name || r.Recording == nil || r.Recording.Ended || k.troubled(g.player, g.began.Add(-time.Minute), g.began) {
				continue
			}
			k.act(fmt.Sprint("round ", r.Number, " of ", g.player.Name, " is void"), k.about(g.match, func(m *node.Match) error { return m.Void(r.Seat, r.Number) }), nil)
			for _, same := range games {
				if same == g || r.Seat == "" {
					same.voided = time.Now()
				}
			}
		}
	}
}
