package sim

import (
	"fmt"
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
	return []system{{"delaycast", r.Delaycast}, {"GossipSub", r.GossipSub}, {"central relay", r.Central}}
}

func table(r simnet.Result) []string {
	row := func(label string, cell func(system) string) string {
		line := fmt.Sprintf("%-32s", label)
		for _, s := range systems(r) {
			if s.cost != nil {
				line += fmt.Sprintf("%15s", cell(s))
			}
		}
		return line
	}
	rate := func(label string, of func(*simnet.Cost) int) string {
		return row(label, func(s system) string { return bitRate(float64(of(s.cost))) })
	}
	ms := func(label string, of func(*simnet.Cost) int) string {
		return row(label, func(s system) string { return fmt.Sprint(of(s.cost), " ms") })
	}
	audience := units.Count(r.Spectators, "spectator")
	if r.Stayed < r.Spectators {
		audience += fmt.Sprintf(" (%d vanished)", r.Spectators-r.Stayed)
	}
	seats := units.Count(r.Seats, "seat")
	if r.Follow > 1 {
		seats += fmt.Sprintf(" (each follows %d)", r.Follow)
	}
	return []string{
		fmt.Sprintf("%s, %s, %d s of a game of %s compressed. All figures are simulated.",
			audience, seats, r.Seconds, bitRate(float64(r.Payload))),
		"",
		row("Measured on the wire", func(s system) string { return s.name }),
		rate("  host's upload", func(c *simnet.Cost) int { return c.HostUpload }),
		rate("  player's upload", func(c *simnet.Cost) int { return c.PlayerUpload }),
		rate("  spectator's upload, mean", func(c *simnet.Cost) int { return c.Upload }),
		rate("  spectator's upload, most", func(c *simnet.Cost) int { return c.UploadMax }),
		rate("  spectator's download, mean", func(c *simnet.Cost) int { return c.Download }),
		rate("  spectator's download, p99", func(c *simnet.Cost) int { return c.DownloadP99 }),
		ms("  key's lateness, p99", func(c *simnet.Cost) int { return c.KeyLateP99Ms }),
		ms("  longest stall, median", func(c *simnet.Cost) int { return c.StallP50Ms }),
		ms("  longest stall, p99", func(c *simnet.Cost) int { return c.StallP99Ms }),
		ms("  longest stall of all", func(c *simnet.Cost) int { return c.StallMaxMs }),
		row("  got every byte", func(s system) string { return fmt.Sprintf("%d of %d", s.cost.Whole, r.Stayed) }),
		"",
		fmt.Sprintf("Uplink needed, with %dx headroom", headroom),
		rate("  the host", func(c *simnet.Cost) int { return headroom * c.HostUpload }),
		rate("  each player", func(c *simnet.Cost) int { return headroom * c.PlayerUpload }),
		rate("  each spectator, on average", func(c *simnet.Cost) int { return headroom * c.Upload }),
	}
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
