package demo

import (
	"fmt"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/units"
)

// An outcome is what was measured, from outside the nodes.
type outcome struct {
	Event        string       `json:"event"`
	Copies       []viewerCopy `json:"spectators"`
	Resent       uint64       `json:"resent"`
	DelaySeconds float64      `json:"delay_seconds"`
	// Measured is nil if no byte was sent.
	Measured *lag `json:"measured,omitempty"`
	// Headlines are what the spectators have been told of each match.
	Headlines []string `json:"headlines"`
	// PairingSeconds is how long after the semi-finals the first spectator knew of the final, if there was one.
	PairingSeconds *float64 `json:"pairing_seconds,omitempty"`
}

// A viewerCopy is what one spectator put out.
type viewerCopy struct {
	Name      string `json:"name"`
	Match     string `json:"match"`
	Seat      string `json:"seat"`
	Bytes     uint64 `json:"bytes"`
	SHA256    string `json:"sha256"`
	Identical bool   `json:"identical"`
}

// A lag is the time from a game's write to a spectator's read.
type lag struct {
	LeastSeconds float64 `json:"least_seconds"`
	P99Seconds   float64 `json:"p99_seconds"`
}

func (e *evening) result() outcome {
	first, last := e.matches[0], e.matches[len(e.matches)-1]
	result := outcome{Event: "result", DelaySeconds: e.settings.Delay.Seconds(), Resent: first.recording(e.host.Status(), first.seats[0].name).Resent}
	var lags []time.Duration
	for _, m := range e.matches {
		result.Headlines = append(result.Headlines, headline(m.aired()))
		for _, v := range m.viewers {
			result.Copies = append(result.Copies, viewerCopy{v.name, m.Name(), v.seat.name, v.tape.size, v.tape.sum(), v.tape.sum() == v.seat.tape.sum()})
			lags = append(lags, v.tape.lags(v.seat.tape)...)
		}
	}
	if last != first {
		soonest := slices.MinFunc(last.viewers, func(a, b *viewer) int { return a.told.Compare(b.told) })
		result.PairingSeconds = new(soonest.told.Sub(e.semisEnded).Seconds())
	}
	if slices.Sort(lags); len(lags) > 0 {
		result.Measured = &lag{lags[0].Seconds(), lags[len(lags)*99/100].Seconds()}
	}
	return result
}

// lines is the result in words.
func (r outcome) lines() []string {
	var lines []string
	for _, c := range r.Copies {
		verdict := "identical to"
		if !c.Identical {
			verdict = "DIFFERENT from"
		}
		lines = append(lines, fmt.Sprintf("%s, %s: %s, %s what %s recorded (sha256 %.12s)", c.Name, c.Match, units.Count(c.Bytes, "byte"), verdict, c.Seat, c.SHA256))
	}
	if r.PairingSeconds != nil {
		lines = append(slices.Concat(lines, r.Headlines), fmt.Sprintf("Spectators learned the final's pairing %.2f s after the semi-finals ended.", *r.PairingSeconds))
	}
	if r.Measured == nil {
		return append(lines, "There was no byte whose delay could be measured.")
	}
	return append(lines, fmt.Sprintf("Measured delay: least %.2f s, p99 %.2f s, for a set delay of %s.",
		r.Measured.LeastSeconds, r.Measured.P99Seconds, units.Seconds(r.DelaySeconds)))
}

// verdict is an error if a promise was broken. Lateness is not one: it is what a
// busy machine is supposed to cause.
func (r outcome) verdict() error {
	for _, c := range r.Copies {
		if !c.Identical {
			return fmt.Errorf("%s got other bytes than were recorded: please report this as a bug", c.Name)
		}
	}
	if r.Measured != nil && r.Measured.LeastSeconds < r.DelaySeconds {
		return fmt.Errorf("a spectator had a byte after only %.3f s: please report this as a bug", r.Measured.LeastSeconds)
	}
	if r.PairingSeconds != nil && *r.PairingSeconds < r.DelaySeconds {
		return fmt.Errorf("a spectator knew the final's pairing after only %.3f s: please report this as a bug", *r.PairingSeconds)
	}
	return nil
}
