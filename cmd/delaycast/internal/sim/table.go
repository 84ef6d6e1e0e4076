package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/node/units"
	"github.com/delaycast/delaycast/simnet"
)

// headroom is how many times its measured mean an uplink should be, for a game's
// bursts and for late joiners.
const headroom = 2

// A system is one column of the table, and one line of the chart.
type system struct {
	name string
	cost *simnet.Cost // nil if it was not measured
}

func systems(r simnet.Result) []system {
	return []system{
		{"delaycast", r.Delaycast}, {"GossipSub", r.GossipSub}, {"tuned", r.Tuned}, {"tuned-push", r.TunedPush}, {"central relay", r.Central},
	}
}

func measured(r simnet.Result) []system {
	return slices.DeleteFunc(systems(r), func(s system) bool { return s.cost == nil })
}

// A sheet is a table that is being written.
type sheet struct {
	simnet.Result
	lines []string
}

func (s *sheet) line(label string, cell func(system) string) {
	width := 15
	if s.Seeds > 1 {
		width = 24
	}
	line := fmt.Sprintf("%-32s", label)
	for _, column := range measured(s.Result) {
		line += fmt.Sprintf("%*s", width, cell(column))
	}
	s.lines = append(s.lines, line)
}

// row writes a figure and, if there were several seeds, its range below.
func (s *sheet) row(label string, figure func(*simnet.Cost) string) {
	s.line("  "+label, func(column system) string { return figure(column.cost) })
	if s.Seeds <= 1 {
		return
	}
	s.line("", func(column system) string {
		c := column.cost
		if c.Least == nil || c.Most == nil {
			return ""
		}
		least, most := figure(c.Least), figure(c.Most)
		if number, unit, _ := strings.Cut(least, " "); strings.HasSuffix(most, " "+unit) {
			least = number
		}
		return "(" + least + " to " + most + ")"
	})
}

func (s *sheet) rate(label string, of func(*simnet.Cost) int) {
	s.row(label, func(c *simnet.Cost) string { return bitRate(float64(of(c))) })
}

func (s *sheet) ms(label string, of func(*simnet.Cost) int) {
	s.row(label, func(c *simnet.Cost) string { return fmt.Sprint(of(c), " ms") })
}

func (s *sheet) times(label string, of func(*simnet.Cost) float64) {
	s.row(label, func(c *simnet.Cost) string { return fmt.Sprintf("%.2f times", of(c)) })
}

func table(r simnet.Result) []string {
	s := &sheet{Result: r, lines: append(heading(r), "")}
	s.line("Measured on the wire", func(column system) string { return column.name })
	s.rate("host's upload", func(c *simnet.Cost) int { return c.HostUpload })
	if r.Relays > 0 {
		s.rate("relays' upload, together", func(c *simnet.Cost) int { return c.RelayUpload })
		s.rate("relay's upload, most", func(c *simnet.Cost) int { return c.RelayUploadMax })
	}
	s.rate("player's upload", func(c *simnet.Cost) int { return c.PlayerUpload })
	s.rate("spectator's upload, mean", func(c *simnet.Cost) int { return c.Upload })
	s.rate("spectator's upload, most", func(c *simnet.Cost) int { return c.UploadMax })
	s.rate("spectator's download, mean", func(c *simnet.Cost) int { return c.Download })
	s.rate("spectator's download, p99", func(c *simnet.Cost) int { return c.DownloadP99 })
	s.ms("key's lateness, median", func(c *simnet.Cost) int { return c.KeyLateP50Ms })
	s.ms("key's lateness, p99", func(c *simnet.Cost) int { return c.KeyLateP99Ms })
	s.ms("longest stall, median", func(c *simnet.Cost) int { return c.StallP50Ms })
	s.ms("longest stall, p99", func(c *simnet.Cost) int { return c.StallP99Ms })
	s.ms("longest stall of all", func(c *simnet.Cost) int { return c.StallMaxMs })
	s.row("got every byte", func(c *simnet.Cost) string { return fmt.Sprintf("%d of %d", c.Whole, r.Stayed) })
	// Results that an older version saved have no limits.
	if c := measured(r)[0].cost; c.NetworkP99Ms > 0 {
		s.lines = append(s.lines, "", fmt.Sprintf("Against the limits: one copy, and the network's own latency of %d ms, or %d ms at p99",
			c.NetworkP50Ms, c.NetworkP99Ms))
		s.times("spectator's download, mean", func(c *simnet.Cost) float64 { return c.Copies })
		s.times("key's lateness, median", func(c *simnet.Cost) float64 { return c.KeyLateP50Times })
		s.times("key's lateness, p99", func(c *simnet.Cost) float64 { return c.KeyLateP99Times })
	}
	s.lines = append(s.lines, "", fmt.Sprintf("Uplink needed, with %dx headroom", headroom))
	s.rate("the host", func(c *simnet.Cost) int { return headroom * c.HostUpload })
	s.rate("each player", func(c *simnet.Cost) int { return headroom * c.PlayerUpload })
	s.rate("each spectator, on average", func(c *simnet.Cost) int { return headroom * c.Upload })
	return s.lines
}

func heading(r simnet.Result) []string {
	event := units.Count(r.Spectators, "spectator")
	if r.Stayed < r.Spectators {
		event += fmt.Sprintf(" (%d vanished)", r.Spectators-r.Stayed)
	}
	if event += ", " + units.Count(r.Seats, "seat"); r.Follow > 1 {
		event += fmt.Sprintf(" (each follows %d)", r.Follow)
	}
	if r.Relays > 0 {
		event += ", " + units.Count(r.Relays, "relay") + " for delaycast"
	}
	lines := []string{fmt.Sprintf("%s, %d s of a game of %s compressed. All figures are simulated.", event, r.Seconds, bitRate(float64(r.Payload)))}
	if r.Seeds > 1 {
		lines = append(lines, fmt.Sprintf("Each is the median of %d seeds, with their range below it.", r.Seeds))
	}
	return lines
}

// bitRate writes bytes a second as links are sold, to about three figures.
func bitRate(bytes float64) string {
	rate, prefixes := bytes*8/1000, "kMGTPE"
	for rate >= 999.5 && len(prefixes) > 1 {
		rate, prefixes = rate/1000, prefixes[1:]
	}
	text := fmt.Sprintf("%.0f", rate)
	if rate < 99.95 {
		text = strings.TrimSuffix(fmt.Sprintf("%.1f", rate), ".0")
	}
	return fmt.Sprintf("%s %cbit/s", text, prefixes[0])
}
