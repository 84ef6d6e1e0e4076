package pulse

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

const (
	// cadence is the least time between two pulses, and after a key.
	cadence = neighbour.Heartbeat - neighbour.SlowTick
	// overdue is how long a spectator goes without a pulse or a key.
	overdue = neighbour.Heartbeat + 1500*time.Millisecond
)

// A signal is the newest of one series of pulses.
type signal struct {
	session      *session.Session
	tag, channel string

	latest   *pb.Pulse
	latestAt time.Time
}

func (s *signal) signedPart(pulse *pb.Pulse) []byte {
	b := slices.Concat([]byte(s.tag), s.session.Match[:])
	b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(pulse.UnixMs)), pulse.LogHead)
	if pulse.Paused {
		return slices.Concat(b, []byte{1}, []byte(s.channel))
	}
	return slices.Concat(b, []byte{0}, []byte(s.channel))
}

func (s *signal) sign(head uint64, paused bool, now time.Time) {
	pulse := &pb.Pulse{UnixMs: max(s.session.Now().UnixMilli(), s.latest.GetUnixMs()+1), LogHead: head, Paused: paused}
	pulse.Signature = ed25519.Sign(s.session.Key, s.signedPart(pulse))
	s.latest, s.latestAt = pulse, now
}

// take verifies a pulse that is newer than ours, and reports whether it was. sharedMs is of the
// newest that we and its sender have sent each other.
func (s *signal) take(pulse *pb.Pulse, sharedMs *int64) (bool, error) {
	if *sharedMs = max(*sharedMs, pulse.UnixMs); pulse.UnixMs <= s.latest.GetUnixMs() || s.session.Role.Originates() {
		return false, nil
	}
	if !ed25519.Verify(s.session.HostKey, s.signedPart(pulse), pulse.Signature) {
		return false, errors.New("a pulse that is not signed by the host")
	}
	s.latest, s.latestAt = &pb.Pulse{UnixMs: pulse.UnixMs, LogHead: pulse.LogHead, Paused: pulse.Paused, Signature: pulse.Signature}, time.Now()
	return true, nil
}

// give returns the pulse that a neighbour has not had, or nil.
func (s *signal) give(sharedMs *int64) *pb.Pulse {
	if s.latest.GetUnixMs() <= *sharedMs || time.Since(s.latestAt) >= neighbour.Heartbeat {
		return nil
	}
	*sharedMs = s.latest.UnixMs
	return s.latest
}

// provenAt returns when a pulse last showed that a log with this number is the whole.
func (s *signal) provenAt(head uint64) time.Time {
	if s.latest.GetLogHead() > head {
		return time.Time{}
	}
	return s.latestAt
}
