package demo

import (
	"cmp"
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
	st.console.Event("started", nil, "A host, %s and %s run on this machine, each with one ticket, on a delay of %s.",
		units.Count(len(st.players), "player"), units.Count(len(st.audience), "spectator"), delay)
}

// show puts each match that has not aired beside what its first spectators have of it.
func (st *stage) show() {
	var lines []string
	for _, m := range *st.shown.Load() {
		if m.watching.Load() > 0 {
			lines = append(lines, m.lines()...)
		}
	}
	// A log gets a snapshot every two seconds.
	st.console.Progress(fmt.Sprint(time.Now().Unix()/2), nil, lines...)
}

func (m *match) lines() []string {
	const nameWidth = 6
	lines := []string{fmt.Sprintf("%-*s       %s", nameWidth+pong.Width, headline(m.Status()), headline(m.aired()))}
	for i, s := range m.seats {
		v := m.viewers[i]
		past := m.pane(v.tape)
		if p := v.progress(); p.Phase == node.Counting {
			past = "airs in " + units.Seconds(math.Ceil(p.AirsInSeconds))
		}
		wire := "-->"
		if s.link.down.Load() {
			wire = "-/-"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%-*s%-*s  %s  %s", nameWidth, s.name, pong.Width, m.pane(s.tape), wire, past)))
	}
	return lines
}

func (m *match) pane(t *tape) string {
	line, size := t.latest()
	if m.drawn {
		return line
	}
	return units.Size(size)
}

// cut takes the first player's link down and up, and tells what the host makes of it.
func (m *match) cut(ctx context.Context) error {
	s := m.seats[0]
	if !task.Sleep(ctx, m.cutAt) {
		return ctx.Err()
	}
	s.link.down.Store(true)
	m.console.Event("cut", nil, "Cutting %s's link for %s. The game goes on, into the journal on its disk.", s.name, units.Duration(m.cutFor))
	if !task.Sleep(ctx, m.cutFor) {
		return ctx.Err()
	}
	reached := m.recording(m.host.Status(), s.name).Sealed
	sealed := m.recording(s.Status(), s.name).Sealed
	s.link.down.Store(false)
	mended := time.Now()
	m.console.Event("mended", nil, "The link is back. The host lacks blocks %d-%d, and will ask for them.", reached+1, sealed)
	for {
		if !task.Sleep(ctx, 20*time.Millisecond) {
			return ctx.Err()
		}
		if now := m.recording(m.host.Status(), s.name); now.Sealed >= sealed && now.Missing == "" {
			m.console.Event("repaired", now, "%s resent %s; the host had no gap %s later.",
				s.name, units.Count(now.Resent, "block"), units.Duration(time.Since(mended).Round(10*time.Millisecond)))
			return nil
		}
	}
}

// headline leaves out the game's number, since each match has one.
func headline(m node.MatchStatus) string {
	return cmp.Or(strings.Replace(m.Headline, ", game 1", "", 1), "not announced")
}

func (m *match) recording(status node.Status, seat string) node.Recording {
	for _, round := range m.within(status).Rounds {
		if round.Seat == seat && round.Recording != nil {
			return *round.Recording
		}
	}
	return node.Recording{}
}
