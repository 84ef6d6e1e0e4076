package trial

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/delaycast/delaycast/simnet/internal/world"
)

// Figures are what a trial found. Those of spectators leave out the ones that vanished.
type Figures struct {
	// Rates are in bytes a second on the wire, one for each machine.
	Download, Upload, PlayerUpload, RelayUpload []float64
	HostDownload, HostUpload                    float64
	// KeyLate has an entry for each spectator and measured key, and Stall each
	// spectator's longest. Both are in milliseconds.
	KeyLate, Stall []float64
	// Direct has an entry for each spectator and seat: the milliseconds that a packet
	// takes from the nearer of the two key holders.
	Direct []float64
	Whole  int
	// Failures has an entry for each spectator that gave up.
	Failures []error
}

// Sum adds a sample up.
func Sum(sample []float64) (sum float64) {
	for _, v := range sample {
		sum += v
	}
	return sum
}

// Mean returns the mean of a sample that is not empty.
func Mean(sample []float64) float64 { return Sum(sample) / float64(len(sample)) }

// Percentile returns the least value that percent of a sample do not exceed.
func Percentile(sample []float64, percent int) float64 {
	rank := int(math.Ceil(float64(len(sample)*percent) / 100))
	return slices.Sorted(slices.Values(sample))[max(rank, 1)-1]
}

type traffic struct{ down, up int64 }

// A reading is every machine's counters at one instant.
type reading map[*world.Machine]traffic

func (m Machines) read() reading {
	r := reading{}
	for _, machine := range slices.Concat(m.Players, m.Relays, m.Spectators, []*world.Machine{m.Host}) {
		down, up := machine.Traffic()
		r[machine] = traffic{down, up}
	}
	return r
}

func (t *Trial) figures(m Machines, before, after reading, end time.Time) Figures {
	seconds := (t.Script.To - t.Script.From).Seconds()
	rates := func(machine *world.Machine) (down, up float64) {
		a, b := before[machine], after[machine]
		return float64(b.down-a.down) / seconds, float64(b.up-a.up) / seconds
	}
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	var f Figures
	f.HostDownload, f.HostUpload = rates(m.Host)
	for _, player := range m.Players {
		_, up := rates(player)
		f.PlayerUpload = append(f.PlayerUpload, up)
	}
	for _, relay := range m.Relays {
		_, up := rates(relay)
		f.RelayUpload = append(f.RelayUpload, up)
	}
	for i, s := range t.Spectators {
		if s.Vanishes {
			continue
		}
		down, up := rates(m.Spectators[i])
		whole, stall, failure := true, time.Duration(0), error(nil)
		for seat, tally := range t.Tallies[i] {
			f.Direct = append(f.Direct, ms(min(m.Host.Latency(m.Spectators[i]), m.Players[seat].Latency(m.Spectators[i]))))
			all, longest, late := tally.sum(end)
			whole, stall, failure = whole && all, max(stall, longest), cmp.Or(failure, tally.failed())
			for _, d := range late {
				f.KeyLate = append(f.KeyLate, ms(d))
			}
		}
		f.Download, f.Upload, f.Stall = append(f.Download, down), append(f.Upload, up), append(f.Stall, ms(stall))
		if failure != nil {
			f.Failures = append(f.Failures, failure)
		}
		if whole {
			f.Whole++
		}
	}
	return f
}
