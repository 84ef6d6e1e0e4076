// Package front lets a host that cannot be dialled be reached through another machine. The
// host keeps a place at the front, and the front copies each caller's bytes to it through a
// tunnel. The two ends secure their connection themselves, and the front dials nobody.
//
// It does not know of matches.
package front

import (
	"time"

	"github.com/delaycast/delaycast/gossip/internal/line"
)

const (
	// MaxFronts is how many fronts a host runs through.
	MaxFronts = 4
	maxHosts  = 16
	// tunnelsPerAddress keeps one machine from taking all of a host's tunnels.
	tunnelsPerAddress = 256
	// addrsPerTransport of a front's addresses go into a host's tickets.
	addrsPerTransport = 2

	beatEvery = 2 * time.Second
	// placeSilence ends a host's place.
	placeSilence = 3 * beatEvery
	// placeWait is how long a host waits for the place that its last run left behind.
	placeWait     = placeSilence + time.Second
	placePatience = placeWait + line.AnswerTimeout
	// tunnelSilence ends a tunnel. An idle connection speaks every 30 seconds.
	tunnelSilence = 75 * time.Second

	// A host calls its front again after firstRetry, and ever less often up to lastRetry.
	firstRetry = 250 * time.Millisecond
	lastRetry  = 3 * time.Second
)
