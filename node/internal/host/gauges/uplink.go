package gauges

import "github.com/delaycast/delaycast/node/internal/status"

const (
	// A late block now and then is no lack of uplink. That begins at leastMissing bytes a second, and at
	// leastShare of the most that the host has sent between its last recentSamples: a quarter of one of its two copies.
	leastMissing  = 2000
	leastShare    = 1.0 / 8
	recentSamples = 5
)

// MissingUplink returns that of the last sample.
func (m *Match) MissingUplink() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.samples) == 0 {
		return 0
	}
	return m.samples[len(m.samples)-1].MissingUplink
}

// beyondNoise returns missing, or 0 if it is little beside what is being sent, or is only fading after the end.
func beyondNoise(missing int, samples []status.MatchSample) int {
	var last, most float64
	for i := max(len(samples)-recentSamples, 0) + 1; i < len(samples); i++ {
		from, to := samples[i-1], samples[i]
		last = (float64(to.BytesSent) - float64(from.BytesSent)) / max(to.Time.Sub(from.Time).Seconds(), 1)
		most = max(most, last)
	}
	if last <= 0 || float64(missing) < max(leastMissing, leastShare*most) {
		return 0
	}
	return missing
}
