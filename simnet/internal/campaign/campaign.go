package campaign

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// Schedules is the size of the campaigns.
var Schedules = flag.Int("schedules", 18, "how many fault schedules of one round the campaign runs; it runs a third as many evenings, and a ninth as many tournaments")

// A Tally adds up the campaign.
type Tally struct {
	mu     sync.Mutex
	counts map[string]int
	margin time.Duration // the least by which any key was past the delay
}

// Add counts something.
func (c *Tally) Add(what string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[what] += n
}

// Run runs a test for each of count seeds, and logs what they add up to.
func Run(t *testing.T, count int, test func(t *testing.T, seed uint64, total *Tally)) {
	t.Parallel()
	total := &Tally{counts: map[string]int{}, margin: time.Hour}
	t.Cleanup(func() {
		for _, what := range slices.Sorted(maps.Keys(total.counts)) {
			t.Logf("%8d %s", total.counts[what], what)
		}
		t.Logf("the earliest key came %v after the delay", total.margin)
	})
	if testing.Short() {
		count /= 6
	}
	for seed := range uint64(count) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed, total)
		})
	}
}

// Pick returns any of the choices.
func Pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A Schedule is one seed's faults, in order of time.
type Schedule struct {
	Random *rand.Rand
	Total  *Tally
	// Diary is what has happened, for a test that fails.
	Diary []string

	scene *harness.Scene
	steps []step
}

// New returns one without steps.
func New(s *harness.Scene, random *rand.Rand, total *Tally) *Schedule {
	return &Schedule{Random: random, Total: total, scene: s}
}

type step struct {
	at time.Duration
	do func()
}

// Between returns any time in a range.
func (o *Schedule) Between(low, high time.Duration) time.Duration {
	return low + time.Duration(o.Random.Int64N(int64(high-low)))
}

// Later adds a step, at a time since the scene began.
func (o *Schedule) Later(at time.Duration, do func()) {
	o.steps = append(o.steps, step{at, do})
	slices.SortStableFunc(o.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
}

// RunSteps takes every step.
func (o *Schedule) RunSteps() { o.runUntil(math.MaxInt64) }

// Wait sleeps, and takes the steps that fall due meanwhile.
func (o *Schedule) Wait(d time.Duration) {
	end := time.Since(o.scene.Began) + d
	o.runUntil(end)
	o.scene.At(end)
}

func (o *Schedule) runUntil(end time.Duration) {
	for len(o.steps) > 0 && o.steps[0].at <= end {
		next := o.steps[0]
		o.steps = o.steps[1:]
		o.scene.At(next.at)
		next.do()
	}
}

// Note counts a fault, and puts it in the diary.
func (o *Schedule) Note(at time.Duration, fault string, site *stage.Site, lasts time.Duration) {
	o.Total.Add(fault, 1)
	o.Diary = append(o.Diary, fmt.Sprintf("%v: %s, %s, for %v", at, fault, site.Name, lasts))
}

// ShowDiary logs the diary if the test has failed.
func (o *Schedule) ShowDiary() {
	if o.scene.T.Failed() {
		o.scene.T.Logf("%+v\n%s", o.scene.Settings, strings.Join(o.Diary, "\n"))
	}
}

// TimeKeys adds to the tally how close to the delay the keys came.
func (o *Schedule) TimeKeys() {
	arrivals := o.scene.Keys.Arrivals()
	o.Total.Add("keys timed", len(arrivals))
	o.Total.mu.Lock()
	defer o.Total.mu.Unlock()
	for _, a := range arrivals {
		o.Total.margin = min(o.Total.margin, a.Age-a.Site.Delay(o.scene.Settings.Delay))
	}
}
