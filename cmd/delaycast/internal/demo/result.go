package demo

import (
	"fmt"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/units"
)

// A Result is what was measured, from outside the nodes.
type Result struct {
	Event        string  `json:"event"`
	Copies       []Copy  `json:"spectators"`
	Resent       uint64  `json:"resent"`
	DelaySeconds float64 `json:"delay_seconds"`
	// Measured is nil if no byte was sent.
	Measured *Lag `json:"measured,omitempty"`
}

// A Copy is what one spectator put out.
type Copy struct {
	Name      string `json:"name"`
	Seat      string `json:"seat"`
	Bytes     uint64 `json:"bytes"`
	SHA256    string `json:"sha256"`
	Identical bool   `json:"identical"`
}

// A Lag is the time from a game's write to a spectator's read.
type Lag struct {
	LeastSeconds float64 `json:"least_seconds"`
	P99Seconds   float64 `json:"p99_seconds"`
}

func (r *round) result() Result {
	result := Result{Event: "result", DelaySeconds: r.settings.Delay.Seconds(), Resent: r.recording(r.host.Status(), r.seats[0].name).Resent}
	var lags []time.Duration
	for _, v := range r.viewers {
		result.Copies = append(result.Copies, Copy{v.name, v.seat.name, v.tape.size, v.tape.sum(), v.tape.sum() == v.seat.tape.sum()})
		lags = append(lags, v.tape.lags(v.seat.tape)...)
	}
	if slices.Sort(lags); len(lags) > 0 {
		result.Measured = &Lag{lags[0].Seconds(), lags[len(lags)*99/100].Seconds()}
	}
	return result
}

// Lines is the result in words.
func (r Result) Lines() []string {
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

// Verdict is an error if a promise was broken. Lateness is not one: it is what a
// busy machine is supposed to cause.
func (r Result) Verdict() error {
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
