package demo

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/pong"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

const frameTime = pong.Tick

func (st *stage) introduce() {
	delay := units.Duration(st.settings.Delay)
	st.console.Event("started", nil, "A host, %s and %s run on this machine, with a delay of %s.",
		units.Count(len(st.players), "player"), units.Count(len(st.audience), "spectator"), delay)
}

// show puts each seat beside its first spectator.
func (r *round) show() {
	var lines []string
	for i, s := range r.seats {
		v := r.viewers[i]
		past := r.pane(v.tape)
		if p := v.stream.Progress(); p.Phase == node.Counting {
			past = "airs in " + units.Seconds(math.Ceil(p.AirsInSeconds))
		}
		wire := "-->"
		if s.link.down.Load() {
			wire = "-/-"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%-5s %-*s  %s  %s", s.name, pong.Width, r.pane(s.tape), wire, past)))
	}
	// A log gets a snapshot every two seconds.
	r.console.Progress(fmt.Sprint(time.Now().Unix()/2), nil, lines...)
}

func (r *round) pane(t *tape) string {
	line, size := t.latest()
	if r.drawn {
		return line
	}
	return units.Size(size)
}

// cut takes the first player's link down and up, and tells what the host makes of it.
func (r *round) cut(ctx context.Context) error {
	s := r.seats[0]
	if !task.Sleep(ctx, r.cutAt) {
		return ctx.Err()
	}
	s.link.down.Store(true)
	r.console.Event("cut", nil, "Cutting %s's link for %s. The game goes on, into the journal on its disk.", s.name, units.Duration(r.cutFor))
	if !task.Sleep(ctx, r.cutFor) {
		return ctx.Err()
	}
	reached := r.recording(r.host.Status(), s.name).Sealed
	sealed := r.recording(s.player.Status(), s.name).Sealed
	s.link.down.Store(false)
	mended := time.Now()
	r.console.Event("mended", nil, "The link is back. The host lacks blocks %d-%d, and will ask for them.", reached+1, sealed)
	for {
		if !task.Sleep(ctx, 20*time.Millisecond) {
			return ctx.Err()
		}
		if now := r.recording(r.host.Status(), s.name); now.Sealed >= sealed && now.Missing == "" {
			r.console.Event("repaired", now, "%s resent %s; the host had no gap %s later.",
				s.name, units.Count(now.Resent, "block"), units.Duration(time.Since(mended).Round(10*time.Millisecond)))
			return nil
		}
	}
}

func (r *round) recording(status node.Status, seat string) node.Recording {
	for _, match := range status.Matches {
		for _, round := range match.Rounds {
			if round.Seat == seat && round.Number == r.number && round.Recording != nil {
				return *round.Recording
			}
		}
	}
	return node.Recording{}
}
