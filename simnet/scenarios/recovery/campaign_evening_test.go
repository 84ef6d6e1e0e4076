package recovery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/campaign"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// TestCampaignOfEvenings runs several games in a row, from followed folders, through the
// faults that outlast a round.
func TestCampaignOfEvenings(t *testing.T) {
	campaign.Run(t, *campaign.Schedules/3, func(t *testing.T, seed uint64, total *campaign.Tally) {
		random := rand.New(rand.NewPCG(seed, 4))
		settings := node.Settings{Delay: campaign.Pick(random, 4*time.Second, 20*time.Second), Grace: time.Minute, Players: []string{"alice"}}
		if settings.Direct = seed%4 == 3; seed%3 == 2 {
			settings.SameGame, settings.Players = true, []string{"alice", "bob"}
		}
		harness.RunAlone(t, seed, settings, harness.Lossy, func(s scene) { (&eveningOrdeal{scene: s, Schedule: campaign.New(s.Scene, random, total)}).run() })
	})
}

// An eveningOrdeal is several games under a schedule.
type eveningOrdeal struct {
	scene
	*campaign.Schedule
	games   [][]byte
	desks   []*desk
	backups []string
	down    map[*stage.Site]bool
	// harmed says that the host has lost something from its disk, and restored that this
	// was all since a backup.
	harmed, restored bool

	mu   sync.Mutex
	seen []sighting
}

// A desk is a seat's machine, with its folder of replays.
type desk struct {
	site   *stage.Site
	folder string
	signal func()
}

// A sighting is what one reader got of one round.
type sighting struct {
	who   string
	round int
	data  []byte
	err   error
}

func (e *eveningOrdeal) run() {
	defer e.ShowDiary()
	e.down = map[*stage.Site]bool{}
	practice := harness.Take{Writes: e.Noise(3 * time.Second)}.Bytes()
	for _, seat := range e.Settings.Players {
		d := &desk{site: e.Site(seat), folder: e.T.TempDir()}
		e.Must(os.WriteFile(filepath.Join(d.folder, "practice.rep"), practice, 0o600))
		e.desks = append(e.desks, d)
		e.startRecorder(d)
	}
	var fans []*stage.Watcher
	var reading sync.WaitGroup
	for i := range 2 {
		fan := e.NewSite(fmt.Sprint("fan", i), world.Link{Firewalled: i == 1}).Watch(node.Pick{Round: 99})
		fans = append(fans, fan)
		reading.Go(func() { e.readAll(fan) })
	}

	at := 5 * time.Second
	for number := range 3 + e.Random.IntN(2) {
		length := e.Between(12*time.Second, 25*time.Second)
		e.Later(at, func() { e.play(number, e.Noise(length)) })
		at += length + campaign.Pick(e.Random, time.Second, 3*time.Second, 20*time.Second)
	}
	e.Later(2*time.Second, func() { e.backups = append(e.backups, e.backUp(e.Server)) })
	for range 3 + e.Random.IntN(6) {
		when := e.Between(3*time.Second, at+e.Settings.Delay)
		e.Later(when, func() { e.strike(when, practice) })
	}
	e.Later(at+10*time.Second, func() {})
	e.RunSteps()

	for _, d := range e.desks {
		d.signal()
	}
	if took := e.Closes(); took > 2*(e.Settings.Grace+e.Settings.Delay)+time.Minute {
		e.T.Fatalf("the match is not over %v after it was closed: %+v", took, e.Match.Status().Rounds)
	}
	last := e.Site("latecomer").Watch(node.Pick{Round: 99})
	e.readAll(last)
	reading.Wait()
	for _, d := range e.desks {
		if !e.Settings.Direct {
			e.NeverMet(d.site, append(fans, last)...)
		}
	}
	e.judge()
}

func (e *eveningOrdeal) play(number int, writes []stage.Write) {
	e.games = append(e.games, harness.Take{Writes: writes}.Bytes())
	for _, d := range e.desks {
		file, err := os.Create(filepath.Join(d.folder, fmt.Sprint("game-", number, ".rep")))
		e.Must(err)
		e.Site("game").Play(file, writes)
	}
}

// startRecorder follows a desk's folder until its signal, which acts as SIGTERM does.
func (e *eveningOrdeal) startRecorder(d *desk) {
	p, err := d.site.NewPlayer(d.site.Name)
	e.Must(err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = p.Follow(ctx, d.folder, node.FollowConfig{}) // the rounds show how it went
	}()
	d.signal = func() {
		cancel()
		<-done
		_ = e.Within(10*time.Second, p.WaitConfirmed) // the journal keeps the rest
		e.Must(d.site.Stop())
	}
}

// readAll reads one round after another, until the match has no more.
func (e *eveningOrdeal) readAll(w *stage.Watcher) {
	for w.Spectator.Load() == nil && !w.Wait(time.Second) {
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	defer cancel()
	for round := 1; w.Spectator.Load() != nil; round++ {
		var got bytes.Buffer
		viewer, err := w.Spectator.Load().Watch(ctx, node.Pick{Round: round})
		if err == nil {
			_, err = got.ReadFrom(viewer)
			_ = viewer.Close() // it cannot fail
		}
		if errors.Is(err, node.ErrInvalid) {
			return
		}
		e.mu.Lock()
		e.seen = append(e.seen, sighting{w.Site.Name, round, got.Bytes(), err})
		e.mu.Unlock()
		if ctx.Err() != nil {
			return
		}
	}
}

func (e *eveningOrdeal) strike(at time.Duration, practice []byte) {
	d, lasts := campaign.Pick(e.Random, e.desks...), e.Between(100*time.Millisecond, 3*time.Second)
	fault := campaign.Pick(e.Random, "restarts by signal", "restarts by signal", "kills of a recorder", "cuts", "stray and old files",
		"backups", "restores", "damaged or missing files", "kills of the host")
	site, restart := d.site, func() { e.startRecorder(d) }
	if fault == "backups" || fault == "restores" || fault == "damaged or missing files" || fault == "kills of the host" {
		site, restart = e.Server, func() { e.Must(e.StartHost()) }
	}
	if e.down[site] {
		return
	}
	e.Note(at, fault, site, lasts)
	switch fault {
	case "restarts by signal":
		d.signal()
	case "kills of a recorder", "kills of the host":
		e.crash(site, e.Random)
	case "cuts":
		e.Later(at+5*lasts, site.Cut())
		return
	case "stray and old files":
		for _, name := range []string{"desktop.ini", ".part", "game-0.txt"} {
			e.Must(os.WriteFile(filepath.Join(d.folder, name), practice, 0o600))
		}
		e.Must(os.Rename(filepath.Join(d.folder, ".part"), filepath.Join(d.folder, "practice.rep")))
		return
	case "backups":
		e.backups = append(e.backups, e.backUp(site))
		return
	case "restores":
		e.restore(site, campaign.Pick(e.Random, e.backups...))
		e.harmed, e.restored = true, true
	case "damaged or missing files":
		e.Must(site.Kill())
		archives, _ := filepath.Glob(filepath.Join(e.Match.Dir(), "archive", "*.dcast")) // the pattern is good
		for _, path := range slices.Concat(e.stores(site), archives) {
			if e.Random.IntN(3) == 0 {
				damages[campaign.Pick(e.Random, slices.Sorted(maps.Keys(damages))...)](e.scene, path)
				e.harmed = true
			}
		}
	}
	// A recorder stays up for long enough between its faults to see each game grow.
	e.down[site], at = true, time.Since(e.Began)
	e.Later(at+lasts, restart)
	e.Later(at+lasts+5*time.Second, func() { e.down[site] = false })
}

// judge holds every sighting to the promises.
func (e *eveningOrdeal) judge() {
	rounds := e.Match.Status().Rounds
	for _, r := range rounds {
		if a, err := node.OpenArchive(e.Archive(r.Seat, r.Number)); err == nil {
			var got bytes.Buffer
			err = a.Export(&got)
			e.seen = append(e.seen, sighting{"the archive", r.Number, got.Bytes(), err})
			e.Must(a.Close())
		}
	}
	gameOf, roundOf, whole := map[int]int{}, map[int]int{}, map[string]int{}
	moved := strings.Contains(e.Server.Said(), "so it has a new one")
	for _, s := range e.seen {
		game := slices.IndexFunc(e.games, func(g []byte) bool { return bytes.HasPrefix(g, s.data) }) + 1
		switch {
		case game == 0:
			e.T.Errorf("%s has %d bytes of round %d that are no game's", s.who, len(s.data), s.round)
		case s.err == nil && len(s.data) == len(e.games[game-1]):
			whole[s.who]++
			e.Total.Add("outputs identical", 1)
		case errors.Is(s.err, node.ErrIncomplete) && e.harmed:
			e.Total.Add("outputs that are a named prefix, after the host lost files", 1)
		default:
			e.T.Errorf("%s has %d bytes of round %d, which is game %d: %v", s.who, len(s.data), s.round, game, s.err)
		}
		if len(s.data) == 0 || moved {
			continue
		}
		if gameOf[s.round] != 0 && gameOf[s.round] != game || roundOf[game] != 0 && roundOf[game] != s.round {
			e.T.Errorf("%s has game %d as round %d; the games so far are %v", s.who, game, s.round, gameOf)
		}
		gameOf[s.round], roundOf[game] = game, s.round
	}
	if moved {
		e.Total.Add("evenings in which a restored host had to move a round", 1)
	}
	if e.Total.Add("games", len(e.games)); len(rounds) != len(e.games) && !moved {
		e.T.Errorf("%d games became %d rounds: %+v", len(e.games), len(rounds), rounds)
	}
	for _, who := range []string{"fan0", "fan1", "latecomer", "the archive"} {
		if !e.harmed && whole[who] != len(e.games) {
			e.T.Errorf("%s has %d of %d games", who, whole[who], len(e.games))
		}
	}
	if moved && !e.restored {
		e.T.Error("a round was moved without a restore")
	}
	e.TimeKeys()
}
