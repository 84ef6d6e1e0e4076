package trial

import (
	"testing"
	"time"
)

func TestTrafficIsCountedAcrossTheVanishing(t *testing.T) {
	for _, lead := range []time.Duration{time.Second, 5 * time.Second, 30 * time.Second} {
		p := &Plan{Delay: time.Minute, Lead: lead, Spectators: []Spectator{{}, {Vanishes: true}}}
		for _, hold := range []time.Duration{p.Delay - lead, p.Delay} {
			script := NewScript(10*time.Second, p.Delay, lead)
			p.Script = script.until(hold)
			from, to := p.window(hold)+p.Script.From, p.window(hold)+p.Script.To
			if lastBlock := p.Begins() + p.Script.Length + hold; p.vanishing() != (from+to)/2 || to > lastBlock {
				t.Errorf("traffic counts from %v to %v, they vanish at %v, and the last block leaves at %v", from, to, p.vanishing(), lastBlock)
			}
		}
	}
}
