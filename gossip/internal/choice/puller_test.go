package choice

import (
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
)

var needOf20 = Need{Blocks: blocks.Span(20, 20), Due: dues}

func TestOneOfTwoOffersIsTaken(t *testing.T) {
	c := NewPuller[string](steady)
	c.Hear("a", Supply{Have: blocks.Span(1, 20), Offer: 20})
	c.Hear("b", Supply{Have: blocks.Span(1, 20), Offer: 20})
	plan := c.Plan(needOf20, moment)
	if len(plan.Asks) != 1 || len(plan.Decline) != 1 || plan.Asks[0].From == plan.Decline[0] || plan.Asks[0].Urgent || !c.Asked().Has(20) {
		t.Errorf("got %+v", plan)
	}
}

func TestAnIntroducerIsSoughtSoonerForABlockThatNobodyHas(t *testing.T) {
	for top, leans := range map[uint64]bool{19: true, 20: false} {
		c := NewPuller[string](steady)
		c.Hear("fan", Supply{Have: blocks.Span(1, top)})
		if plan := c.Plan(needOf20, moment.Add(25500*time.Millisecond)); plan.Leans != leans || len(plan.Asks) > 0 {
			t.Errorf("beside a neighbour with %d blocks: %+v", top, plan)
		}
	}
}

func TestNobodyIsAskedUnbiddenUntilTheKeyIsNear(t *testing.T) {
	c := NewPuller[string](steady)
	c.Hear("host", Supply{Have: blocks.Span(1, 20), Scarce: true})
	c.Hear("fan", Supply{Have: blocks.Span(1, 20), Uplink: 10 * blockSize})
	if plan := c.Plan(needOf20, moment.Add(20*time.Second)); len(plan.Asks) > 0 || !plan.Strained || plan.Leans {
		t.Fatalf("with time left: %+v", plan)
	}
	near := moment.Add(27 * time.Second)
	for _, want := range []string{"fan", "host"} {
		plan := c.Plan(needOf20, near)
		if len(plan.Asks) != 1 || plan.Asks[0].From != want || !plan.Asks[0].Urgent {
			t.Fatalf("got %+v, want %s to be asked", plan, want)
		}
		c.Refused(want, time.Second, near)
	}
	if plan := c.Plan(needOf20, near); !plan.Leans || plan.Starved {
		t.Errorf("when all have refused: %+v", plan)
	}
	c.Forget("fan")
	c.Forget("host")
	if plan := c.Plan(needOf20, near.Add(4*time.Second)); !plan.Starved {
		t.Errorf("after the key: %+v", plan)
	}
}

func TestAThinUplinkAsksTheHostSoonerByItsQueue(t *testing.T) {
	eighth := steady().Lead / 8
	for queue, want := range map[time.Duration]time.Duration{0: eighth, time.Second: eighth + time.Second, time.Hour: 2 * eighth} {
		c := NewPuller[string](steady)
		c.Hear("host", Supply{Have: blocks.Span(1, 20), Scarce: true, Uplink: 100 * blockSize})
		need := Need{Blocks: blocks.Span(20, 20), Due: dues, Queue: queue}
		early := c.Plan(need, dues(20).Add(-want))
		if due := c.Plan(need, dues(20).Add(time.Millisecond-want)); len(early.Asks) > 0 || len(due.Asks) != 1 {
			t.Errorf("with a queue of %v, %v before the key: %+v, and then %+v", queue, want, early, due)
		}
	}
}

func TestOneWhoRefusesItsOwnOfferIsNotAskedAgain(t *testing.T) {
	c := NewPuller[string](steady)
	for i, want := range []int{1, 0} {
		now := moment.Add(time.Duration(i) * 500 * time.Millisecond)
		c.Hear("a", Supply{Have: blocks.Span(1, 20), Offer: 20})
		if plan := c.Plan(needOf20, now); len(plan.Asks) != want {
			t.Fatalf("offer %d: %+v", i+1, plan)
		}
		c.Refused("a", 0, now)
	}
}

func TestTwoSuppliersAreEnoughWhileBlocksComeAtOnce(t *testing.T) {
	c := NewPuller[string](steady)
	for _, p := range []string{"a", "b", "c", "b"} {
		c.Hear(p, Supply{Have: blocks.Span(1, 20), Offer: 20})
		c.Plan(needOf20, moment.Add(-slowMemory))
		c.Progress(p, blockSize, moment.Add(-slowMemory))
		c.Served(p, moment.Add(-slowMemory))
	}
	if plan := c.Plan(needOf20, moment.Add(-time.Second)); plan.Enough != nil {
		t.Errorf("at the start: %+v", plan)
	}
	if plan := c.Plan(needOf20, moment.Add(time.Second)); !slices.Equal(plan.Enough, []string{"b", "c"}) {
		t.Errorf("got %+v", plan)
	}
	if plan := c.Plan(needOf20, moment.Add(5*time.Second)); plan.Enough != nil || !plan.Slow {
		t.Errorf("with a block that is slow: %+v", plan)
	}
}

func TestAnAnswerIsGivenUpOnlyWhenItWillNotDo(t *testing.T) {
	for name, test := range map[string]struct {
		bytesPerSecond int
		dropped        bool
	}{"silent": {0, true}, "a trickle": {100, true}, "slow and in time": {10_000, false}} {
		c := NewPuller[string](steady)
		c.Hear("a", Supply{Have: blocks.Span(1, 20), Offer: 20})
		c.Plan(needOf20, moment)
		dropped := false
		for now := moment; now.Sub(moment) < 5*time.Second && !dropped; {
			if now = now.Add(time.Second); test.bytesPerSecond > 0 {
				c.Progress("a", test.bytesPerSecond, now)
			}
			dropped = slices.Contains(c.Plan(needOf20, now).Drop, "a")
		}
		if dropped != test.dropped || dropped != c.Asked().Empty() {
			t.Errorf("%s: dropped is %v", name, dropped)
		}
	}
}

func TestNoAnswerKeepsABlockFromTheHost(t *testing.T) {
	for name, size := range map[string]int{"a false size": 1, "all but the last bytes": blockSize} {
		c := NewPuller[string](steady)
		c.Hear("host", Supply{Have: blocks.Span(1, 20), Uplink: 10 * blockSize, Scarce: true})
		c.Hear("a", Supply{Have: blocks.Span(1, 20), Offer: 20, Uplink: 1e4})
		c.Plan(needOf20, moment)
		c.Granted("a", needOf20.Blocks, size)
		c.Progress("a", blockSize-1000, moment)
		for now := moment; len(c.Pending()) == 0; c.Plan(needOf20, now) {
			if now = now.Add(500 * time.Millisecond); now.After(dues(20).Add(-time.Second)) {
				t.Fatalf("%s: the host has not been asked", name)
			}
			c.Progress("a", 1, now)
		}
	}
}

func TestNearItsKeyABlockComesFromTheHostAndNotFromASlowSpectator(t *testing.T) {
	c := NewPuller[string](steady)
	c.Hear("host", Supply{Have: blocks.Span(1, 50), Offer: 50, Uplink: 10 * blockSize, Scarce: true})
	c.Hear("slow", Supply{Have: blocks.Span(1, 20), Offer: 20, Uplink: blockSize})
	need := Need{Blocks: blocks.Span(20, 20).Union(blocks.Span(50, 50)), Due: dues}
	plan := c.Plan(need, dues(20).Add(-time.Second))
	if len(plan.Decline) != 2 || len(plan.Asks) != 1 || plan.Asks[0].From != "host" || !plan.Asks[0].Blocks.Has(20) {
		t.Errorf("got %+v", plan)
	}
}

func TestAHostThatIsSlowerThanThePlayStillHandsOutNewBlocks(t *testing.T) {
	c := NewPuller[string](steady)
	c.Hear("host", Supply{Have: blocks.Span(1, 50), Offer: 50, Uplink: blockSize / 3, Scarce: true})
	plan := c.Plan(Need{Blocks: blocks.Span(20, 50), Due: dues}, dues(20))
	if len(plan.Asks) != 1 || !plan.Asks[0].Blocks.Has(50) {
		t.Errorf("got %+v", plan)
	}
}
