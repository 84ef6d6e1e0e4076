package choice

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
)

const blockSize = 100e3

func stockOf(first, last uint64, uplink float64) Stock {
	return Stock{Blocks: blocks.Span(first, last), Due: dues, Uplink: uplink}
}

func TestARareBlockGoesToTheStrongest(t *testing.T) {
	for range 50 {
		o := NewOfferer[string](steady)
		o.Hear("thin", blocks.Span(1, 17), blockSize/4, false)
		o.Hear("strong", blocks.Span(1, 19), 6*blockSize, false)
		o.Hear("even", blocks.Span(1, 19), blockSize, false)
		if to, n, _ := o.Next(stockOf(1, 20, 2*blockSize), moment); to != "strong" || n != 20 {
			t.Fatalf("%s is offered block %d", to, n)
		}
	}
}

func TestANewBlockGoesBeforeAnOldOneThatMostHave(t *testing.T) {
	o := NewOfferer[string](steady)
	o.Hear("rider", blocks.Span(2, 20), 1, false)
	for _, p := range []string{"a", "b", "c"} {
		o.Hear(p, blocks.Span(1, 19), blockSize, false)
	}
	for _, want := range []uint64{20, 20, 20, 1} {
		to, n, _ := o.Next(stockOf(1, 20, 2*blockSize), moment.Add(5*time.Second))
		if n != want {
			t.Fatalf("%s is offered block %d, want %d", to, n, want)
		}
		o.Sending(to, blocks.Span(n, n))
	}
}

func TestAFreeRiderGetsItsOldestBlockFirst(t *testing.T) {
	o := NewOfferer[string](steady)
	o.Hear("rider", blocks.Span(1, 9), 1, false)
	o.Hear("busy", blocks.Span(1, 19), blockSize, false)
	o.Sending("busy", blocks.Span(19, 19))
	stock := stockOf(10, 10, 2*blockSize)
	stock.Blocks = stock.Blocks.Union(blocks.Span(20, 20))
	if _, n, _ := o.Next(stock, moment); n != 10 {
		t.Errorf("it is offered block %d", n)
	}
}

func TestAmongEqualsABlockGoesToTheIdlest(t *testing.T) {
	for range 50 {
		o := NewOfferer[string](steady)
		o.Hear("busy", blocks.Span(1, 19), 1.9*blockSize, false)
		o.Hear("idle, and so hardly measured", blocks.Span(1, 15), 0.8*blockSize, false)
		if to, _, _ := o.Next(stockOf(20, 20, 2*blockSize), moment); to == "busy" {
			t.Fatalf("%s is offered it", to)
		}
	}
}

func TestOnlyTheThinAndTheDoubtedAreWeak(t *testing.T) {
	o := NewOfferer[string](steady)
	for p, uplink := range map[string]float64{"rider": 1, "unknown": 0, "even": blockSize, "hoarder": blockSize} {
		o.Hear(p, blocks.Set{}, uplink, false)
	}
	o.Sending("hoarder", blocks.Span(1, 1))
	if o.Late(1, cadence.Lead, 2); o.Weak(blockSize) != 1 {
		t.Errorf("after an ask that came early, %d are weak", o.Weak(blockSize))
	}
	if o.Late(1, 0, 2); o.Weak(blockSize) != 2 {
		t.Errorf("%d are weak", o.Weak(blockSize))
	}
}

func TestAThinNodeLeavesANewBlockToOthers(t *testing.T) {
	o := NewOfferer[string](steady)
	o.Hear("has", blocks.Span(1, 20), 0, false)
	o.Hear("lacks", blocks.Span(1, 19), 0, false)
	for age, want := range map[time.Duration]uint64{0: 0, 6 * time.Second: 20, 27 * time.Second: 0} {
		if _, n, waiting := o.Next(stockOf(1, 20, blockSize/5), moment.Add(age)); n != want || !waiting {
			t.Errorf("at an age of %v it offers block %d, want %d", age, n, want)
		}
	}
}

func TestASourceGivesItsCopiesAndOneMoreIfTheyAreKept(t *testing.T) {
	o, stock := NewOfferer[int](steady), stockOf(20, 20, 0)
	stock.Copies = func(stuck bool) int { return map[bool]int{false: 2, true: 3}[stuck] }
	for p := range 6 {
		o.Hear(p, blocks.Set{}, 0, false)
	}
	give := func(now time.Time) int {
		for {
			to, n, _ := o.Next(stock, now)
			if n == 0 {
				return o.Given(stock.Blocks.Min())
			}
			o.Sending(to, stock.Blocks)
			o.Sent(to, stock.Blocks, true)
		}
	}
	if first, later := give(moment), give(moment.Add(cadence.Lead/3)); first != 2 || later != 3 {
		t.Errorf("it gives %d copies at once and %d in all", first, later)
	}
	stock.Blocks, stock.Due = blocks.Span(21, 21), cadence.Dues(21, moment.Add(4*cadence.Lead/3))
	if next := give(moment.Add(cadence.Lead / 3)); next != 3 {
		t.Errorf("of the next block it gives %d copies at once", next)
	}
}

func TestAnOfferThatIsIgnoredGoesToAnother(t *testing.T) {
	o, stock := NewOfferer[string](steady), stockOf(20, 20, 0)
	o.Hear("deaf", blocks.Set{}, 1e9, false)
	o.Hear("honest", blocks.Set{}, 1, false)
	o.Offer("deaf", 20, moment)
	if to, _, _ := o.Next(stock, moment.Add(OfferLife)); to != "honest" {
		t.Errorf("%q is offered it", to)
	}
}

func TestWhatHasBeenGivenIsBounded(t *testing.T) {
	o := NewOfferer[string](steady)
	for i := range uint64(10_000) {
		o.Sending("greedy", blocks.Span(i/20+1, i/20+1))
		o.Sending("greedy", blocks.Span(i%7+1, i%7+1))
	}
	if len(o.given) > 100 || o.Given(500) != mostGiven {
		t.Errorf("it keeps %d parcels, and %d copies of one", len(o.given), o.Given(500))
	}
}
