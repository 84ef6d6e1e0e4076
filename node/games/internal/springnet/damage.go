package springnet

import (
	"log/slog"
	"math/bits"
	"net/netip"
)

// Damage reports damaged datagrams, ever more rarely so that they cannot fill a log.
type Damage struct{ count uint }

// Report takes an error from [Parse]. The engine drops such a datagram too, and its
// sender repeats it.
func (d *Damage) Report(log *slog.Logger, from netip.AddrPort, err error) {
	if d.count++; bits.OnesCount(d.count) == 1 {
		log.Warn("ignored a damaged datagram", "from", from, "count", d.count, "err", err)
	}
}
