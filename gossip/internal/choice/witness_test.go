package choice

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
)

func TestAWitnessIsCalledOnlyWhenTheHighestClaimLeadsNowhere(t *testing.T) {
	c, now := NewPuller[string](func() Cadence { return Cadence{} }), time.Now()
	c.Hear("liar", Supply{Have: blocks.Span(1, 900), Scarce: true})
	c.Hear("host", Supply{Have: blocks.Span(1, 20), Scarce: true, Introducer: true})
	c.Hear("laggard", Supply{Have: blocks.Span(1, 5)})
	var w Witness[string]
	wait := func(ours, believed uint64) uint64 {
		now = now.Add(witnessTime)
		w.Judge(c, true, ours, believed, now)
		claim, _ := w.Claim(c)
		return claim
	}
	if wait(1, 900)+wait(2, 900)+wait(3, 900) != 0 {
		t.Error("one is called while blocks come")
	}
	if claim := wait(3, 900); claim != 20 {
		t.Errorf("block %d is believed, and not the introducer's", claim)
	}
	if c.Forget("liar"); wait(3, 20) != 5 {
		t.Error("an introducer that sends nothing stays the witness")
	}
}
