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
}

// A viewerCopy is what one spectator put out.
type viewerCopy struct {
	Name      string `json:"name"`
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

func (r *round) result() outcome {
	result := outcome{Event: "result", DelaySeconds: r.settings.Delay.Seconds(), Resent: r.recording(r.host.Status(), r.seats[0].name).Resent}
	var lags []time.Duration
	for _, v := range r.viewers {
		result.Copies = append(result.Copies, viewerCopy{v.name, v.seat.name, v.tape.size, v.tape.sum(), v.tape.sum() == v.seat.tape.sum()})
		lags = append(lags, v.tape.lags(v.seat.tape)...)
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
		lines = append(lines, fmt.Sprintf("%s: %s, %s what %s recorded (sha256 %.12s)", c.Name, units.Count(c.Bytes, "byte"), verdict, c.Seat, c.SHA256))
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
	return nil
}
