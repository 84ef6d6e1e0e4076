package recovery

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/campaign"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// named finds the place that an incomplete round's error must name.
var named = regexp.MustCompile(`after block \d+|byte \d+`)

// TestCampaign runs one round through a random schedule of faults, for each seed. A
// seed fixes the schedule, though not how goroutines race.
func TestCampaign(t *testing.T) {
	campaign.Run(t, *campaign.Schedules, func(t *testing.T, seed uint64, total *campaign.Tally) {
		random := rand.New(rand.NewPCG(seed, 3))
		settings := node.Settings{
			Delay:    campaign.Pick(random, 4*time.Second, 20*time.Second, time.Minute, harness.Delay),
			Interval: campaign.Pick(random, 500*time.Millisecond, time.Second, time.Second, 3*time.Second),
			Grace:    campaign.Pick(random, 5*time.Second, 30*time.Second, 2*time.Minute),
			Players:  []string{"alice"}, Casters: []string{"carol"}, Shield: random.IntN(5) == 0,
		}
		settings.Direct = seed%2 == 1 && !settings.Shield
		if seed%3 == 2 {
			settings.SameGame, settings.Players = true, []string{"alice", "seat1", "seat2"}
		}
		harness.RunAlone(t, seed, settings, harness.Lossy, func(s scene) { (&ordeal{scene: s, Schedule: campaign.New(s.Scene, random, total)}).run() })
	})
}

// An ordeal is one round under a schedule.
type ordeal struct {
	scene
	*campaign.Schedule
	player   *stage.Site
	path     string       // the followed file; empty if the game writes to a recorder
	followed *atomic.Bool // the play of that file has been ended
	game     *stage.Game
	// In a same-game match rivals record the game too, and whole is all of it.
	rivals   []*stage.Site
	whole    *stage.Game
	wakes    atomic.Int64 // when the player's machine is next awake
	lost     bool         // the recorder died with the game, or never came back
	viewers  []*stage.Site
	watchers []*stage.Watcher // of every spectator that ever ran
	dead     map[*stage.Site]bool
}

// A sleeper is a game that cannot end while its machine is suspended. Goroutines go
// on running here, and would seal a block by a clock that is about to jump.
type sleeper struct {
	*node.Recorder
	ordeal *ordeal
}

func (s sleeper) Close() error {
	for o := s.ordeal; time.Since(o.Began) <= time.Duration(o.wakes.Load()); {
		o.At(time.Duration(o.wakes.Load()) + time.Millisecond)
	}
	return s.Recorder.Close()
}

func (o *ordeal) run() {
	defer o.ShowDiary()
	o.player, o.dead = o.Site("alice"), map[*stage.Site]bool{}
	for i := range 2 + o.Random.IntN(4) {
		o.viewers = append(o.viewers, o.NewSite(fmt.Sprint("viewer", i), world.Link{Firewalled: o.Random.IntN(4) == 0}))
		o.start(o.viewers[i])
	}
	if o.Random.IntN(2) == 0 {
		o.viewers = append(o.viewers, o.SiteOf("carol"))
		o.start(o.viewers[len(o.viewers)-1])
	}
	length := o.Between(20*time.Second, 80*time.Second)
	o.begin(o.Noise(length))
	for range 4 + o.Random.IntN(12) {
		// Faults fall while the game is played, or while it is on the air.
		at := o.Between(100*time.Millisecond, length+5*time.Second) + campaign.Pick(o.Random, 0, o.Settings.Delay-o.Settings.Lead, o.Settings.Delay)
		o.Later(at, func() { o.strike(at) })
	}
	o.RunSteps()
	o.judge()
}

func (o *ordeal) begin(writes []stage.Write) {
	record := func(site *stage.Site) *node.Recorder {
		p, err := site.NewPlayer(site.Name)
		o.Must(err)
		r, err := p.Record(node.PlayConfig{GameID: []byte("game")})
		o.Must(err)
		return r
	}
	if !o.Settings.SameGame && o.Random.IntN(3) > 0 {
		o.path, o.game = o.playToFile(writes)
		o.Diary = append(o.Diary, "the player follows a file")
		o.start(o.player)
	} else {
		o.game = o.player.Play(sleeper{record(o.player), o}, writes)
	}
	if o.whole = o.game; o.Settings.SameGame {
		o.whole = o.Site("game").Play(nowhere{io.Discard}, writes)
		for _, seat := range o.Settings.Players[1:] {
			site := o.Site(seat)
			site.Play(record(site), writes)
			o.rivals = append(o.rivals, site)
		}
	}
}

type nowhere struct{ io.Writer }

func (nowhere) Close() error { return nil }

// start starts the node that belongs on a site.
func (o *ordeal) start(site *stage.Site) {
	o.dead[site] = false
	switch {
	case site == o.Server:
		o.Must(o.StartHost())
	case site != o.player && !slices.Contains(o.rivals, site):
		o.watchers = append(o.watchers, site.Watch(node.Pick{Round: 1}))
	case o.path != "" && (o.followed == nil || !o.followed.Load()):
		_, o.followed = o.follow(site, o.path)
	default:
		_, err := site.NewPlayer(site.Name)
		o.Must(err)
	}
}

func (o *ordeal) strike(at time.Duration) {
	anybody := func() *stage.Site {
		return campaign.Pick(o.Random, o.Server, campaign.Pick(o.Random, append([]*stage.Site{o.player}, o.rivals...)...), campaign.Pick(o.Random, o.viewers...))
	}
	site, lasts := anybody(), campaign.Pick(o.Random, o.Between(time.Millisecond, 5*time.Second), o.Between(5*time.Second, time.Minute))
	fault := campaign.Pick(o.Random, "kills", "kills", "kills", "cuts", "partitions", "storms", "suspends", "wall-clock steps", "drifts")
	var undo func()
	switch fault {
	case "kills":
		if o.dead[site] {
			return
		}
		undo = o.kill(site)
	case "cuts":
		undo = site.Cut()
	case "partitions":
		undo = o.Part(site.Machine, anybody().Machine)
	case "storms":
		o.SetWeather(world.Weather{Loss: o.Random.Float64() * 0.3, Duplicates: o.Random.Float64() * 0.2, Jitter: o.Between(0, 300*time.Millisecond)})
		undo = func() { o.SetWeather(harness.Lossy) }
	case "suspends":
		if slices.Contains(o.rivals, site) { // only one game is a sleeper
			return
		}
		if undo = site.Suspend(o.Random.IntN(2) == 0); site == o.player {
			o.wakes.Store(max(o.wakes.Load(), int64(at+lasts)))
		}
	case "wall-clock steps":
		site.Step(campaign.Pick(o.Random, time.Hour, -time.Hour))
	case "drifts":
		site.SetDrift(campaign.Pick(o.Random, 199e-6, 100e-6, -200e-6, -0.01))
	}
	o.Note(at, fault, site, lasts)
	if undo != nil {
		o.Later(at+lasts, undo)
	}
}

func (o *ordeal) kill(site *stage.Site) (restart func()) {
	ended := o.path != "" && o.followed.Load()
	select {
	case <-o.game.Done:
		ended = ended || o.path == "" && o.game.Err == nil
	default:
	}
	o.crash(site, o.Random)
	o.dead[site] = true
	if site == o.player {
		if o.lost = o.lost || o.path == "" && !ended; o.path != "" {
			o.followed = &atomic.Bool{} // the dying player's word does not count
			o.followed.Store(ended)
		}
		if o.Random.IntN(8) == 0 {
			o.lost = true
			o.Diary = append(o.Diary, "the player never comes back")
			return nil
		}
	}
	return func() { o.start(site) }
}

// judge runs once every fault is over.
func (o *ordeal) judge() {
	<-o.whole.Done
	<-o.game.Done
	time.Sleep(2*o.Settings.Delay + o.Settings.Grace + 30*time.Second)
	rounds := o.Host.Status().Matches[0].Rounds
	if len(rounds) == 0 && o.lost {
		o.Total.Add("plays of which the host never heard", 1)
		return
	}
	if len(rounds) != 1 {
		o.T.Fatalf("the play became %d rounds: %+v", len(rounds), rounds)
	}
	archived, report, err := o.Exported(rounds[0].Seat, 1)
	switch {
	case !bytes.HasPrefix(o.whole.Bytes(), archived) || len(harness.EventsOf(report, "conflict")) > 0:
		o.T.Fatalf("the archive is wrong: %+v", report)
	case err == nil && len(archived) == len(o.whole.Bytes()):
		o.Total.Add("archives whole", 1)
	case o.lost && errors.Is(err, node.ErrIncomplete):
		o.Total.Add("archives that are a named prefix, of a recorder that was lost", 1)
	default:
		o.T.Fatalf("the archive has %d of %d bytes: %v", len(archived), len(o.whole.Bytes()), err)
	}

	last := o.Site("latecomer").Watch(node.Pick{Round: 1})
	for _, w := range append(o.watchers, last) {
		o.Finish(o.whole, w)
		switch {
		case w.Err == nil && len(w.Bytes()) == len(o.whole.Bytes()):
			o.Total.Add("outputs identical", 1)
		case errors.Is(w.Err, node.ErrIncomplete) && named.MatchString(w.Err.Error()):
			o.Total.Add("outputs that are a named prefix", 1)
		case errors.Is(w.Err, node.ErrUnreachable):
			o.Total.Add("spectators that started while the host was out of reach", 1)
		case w.Err != nil && strings.Contains(w.Err.Error(), "context canceled"):
			o.Total.Add("outputs that are a prefix, of a spectator that was killed", 1)
		default:
			o.T.Errorf("%s got %d of %d bytes: %v", w.Site.Name, len(w.Bytes()), len(o.whole.Bytes()), w.Err)
		}
	}
	if len(last.Bytes()) < len(archived) {
		o.T.Errorf("a latecomer got %d bytes of the archive's %d: %v", len(last.Bytes()), len(archived), last.Err)
	}
	for _, site := range append(o.rivals, o.player) {
		if !o.Settings.Direct {
			o.NeverMet(site, append(o.watchers, last)...)
		}
	}
	o.TimeKeys()
}
