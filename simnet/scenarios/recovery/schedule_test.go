package recovery

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/simnet/internal/stage"
)

var schedules = flag.Int("schedules", 36, "how many fault schedules of one round the campaign runs; it runs a third as many evenings")

// A tally adds up the campaign.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
	margin time.Duration // the least by which any key was past the delay
}

func (c *tally) add(what string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[what] += n
}

// campaign runs a test for each of count seeds, and logs what they add up to.
func campaign(t *testing.T, count int, test func(t *testing.T, seed uint64, total *tally)) {
	t.Parallel()
	total := &tally{counts: map[string]int{}, margin: time.Hour}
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

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A schedule is one seed's faults, in order of time.
type schedule struct {
	scene
	random *rand.Rand
	total  *tally
	steps  []step
	diary  []string
}

type step struct {
	at time.Duration
	do func()
}

func (o *schedule) between(low, high time.Duration) time.Duration {
	return low + time.Duration(o.random.Int64N(int64(high-low)))
}

func (o *schedule) later(at time.Duration, do func()) {
	o.steps = append(o.steps, step{at, do})
	slices.SortStableFunc(o.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
}

func (o *schedule) runSteps() {
	for len(o.steps) > 0 {
		next := o.steps[0]
		o.steps = o.steps[1:]
		o.At(next.at)
		next.do()
	}
}

func (o *schedule) note(at time.Duration, fault string, site *stage.Site, lasts time.Duration) {
	o.total.add(fault, 1)
	o.diary = append(o.diary, fmt.Sprintf("%v: %s, %s, for %v", at, fault, site.Name, lasts))
}

func (o *schedule) showDiary() {
	if o.T.Failed() {
		o.T.Logf("%+v\n%s", o.Settings, strings.Join(o.diary, "\n"))
	}
}

func (o *schedule) timeKeys() {
	arrivals := o.Keys.Arrivals()
	o.total.add("keys timed", len(arrivals))
	o.total.mu.Lock()
	defer o.total.mu.Unlock()
	for _, a := range arrivals {
		o.total.margin = min(o.total.margin, a.Age-a.Site.Delay(o.Settings.Delay))
	}
}
