package base

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/host/events"
	"github.com/delaycast/delaycast/node/internal/host/gauges"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// ReturnTime is how long peers need to find a host that has restarted.
const ReturnTime = 12 * time.Second

// The refusals of a player's ticket and of a caster's.
var (
	ErrWithdrawn = errors.New("that ticket has no seat in this match, or has been replaced; ask the organiser for a player ticket")
	ErrNoCaster  = errors.New("that ticket has no caster in this match, or has been replaced; ask the organiser for a new one")
)

// A Match is a match while it is awake. Its fields never change, and are safe for concurrent use.
type Match struct {
	Terms  ticket.Terms
	Secret keys.Secret
	// Key is the host's.
	Key ed25519.PrivateKey
	Dir string
	config.Machine
	Logger *slog.Logger
	// SettledAt is the uptime by which peers have shown a restored host what it lacks.
	SettledAt time.Duration

	Net *gossip.Match
	// Programme is what spectators have been told.
	Programme *programme.Programme
	Store     *store.Store
	Writer    *store.Writer
	Events    *events.List
	Gauges    gauges.Match
	Tasks     *task.Group
	Airing    Airing
	// All the host's matches share the turns to write an archive, and to walk a new play's chain.
	Archiving, Walking task.Turn
	// Wake is raised when a round may be ready for its next step.
	Wake task.Signal
	// waking says that [Match.WakeSoon] has set a timer.
	waking atomic.Bool
}

// WakeSoon raises Wake within a sixteenth of the lead, so that one step serves many seats.
func (m *Match) WakeSoon() {
	if !m.waking.Swap(true) {
		time.AfterFunc(m.Terms.Lead/16, func() {
			m.waking.Store(false)
			m.Wake.Raise()
		})
	}
}

// An Audience is those who watch on one delay.
type Audience bool

// The audiences.
const (
	Spectators Audience = false
	Casters    Audience = true
)

// Airing is what has been recorded and not yet seen, in a match or in all of its tournament.
// Whatever the organiser does can tell a result, and so waits for that.
type Airing interface {
	// Unaired returns how far each play has come. That is not known while the host starts or stops.
	Unaired() (recorded []*pb.Recorded, known bool)
	// HasAired reports whether an audience has had all that.
	HasAired(recorded []*pb.Recorded, to Audience) bool
	// Spoils reports whether the start of a seat's play would tell of another match: of its game
	// there, or of a pairing.
	Spoils(seat string) bool
}

// Settled reports whether a host that was restored would know it by now.
func (m *Match) Settled() bool { return m.Uptime() >= m.SettledAt }

// HostKey returns the public half of the host's key.
func (m *Match) HostKey() ed25519.PublicKey { return m.Key.Public().(ed25519.PublicKey) }

// Derive returns a secret of the host's, for one purpose in this match.
func Derive(host ed25519.PrivateKey, purpose string, match [16]byte) []byte {
	mac := hmac.New(sha256.New, host.Seed())
	mac.Write(slices.Concat([]byte("delaycast/1/"+purpose), match[:]))
	return mac.Sum(nil)
}

// Seats returns the seats and the casters, with those that have been removed.
func (m *Match) Seats() []*pb.Seat { return m.Store.Head().Seats }

// ClosedAt returns when the organiser closed the match, if they have.
func (m *Match) ClosedAt() (time.Time, bool) {
	ms := m.Store.Head().ClosedUnixMs
	return time.UnixMilli(ms), ms != 0
}

// PlayDir returns the folder of the host's copy of a play.
func (m *Match) PlayDir(id [32]byte) string {
	return filepath.Join(m.Dir, "plays", hex.EncodeToString(id[:]))
}

// Seated reports whether a play is signed with a ticket that is still good.
func (m *Match) Seated(play *blocks.Play) bool {
	seat := m.seat(play.Seat, false)
	return seat != nil && play.SeatKey.Equal(publicKey(seat))
}

// Caller returns the seat or the caster that a proof shows to be calling on l. Failing that it
// refuses the line, for good unless a host that has been restored may yet learn of the ticket.
func (m *Match) Caller(l *gossip.Line, caster bool, name string, proof []byte) *pb.Seat {
	if seat := m.seat(name, caster); seat != nil && lane.Proves(l, m.Terms.ID, caster, publicKey(seat), proof) {
		return seat
	}
	reason := ErrWithdrawn
	if caster {
		reason = ErrNoCaster
	}
	l.Refuse(m.Settled(), reason.Error())
	return nil
}

// StillSeated reports whether a seat or a caster still has the ticket that it had.
func (m *Match) StillSeated(was *pb.Seat) bool {
	return bytes.Equal(m.seat(was.Name, was.Caster).GetKey(), was.Key)
}

func (m *Match) seat(name string, caster bool) *pb.Seat {
	for _, seat := range m.Seats() {
		if seat.Name == name && seat.Caster == caster && !seat.Removed {
			return seat
		}
	}
	return nil
}

func publicKey(seat *pb.Seat) ed25519.PublicKey {
	return ed25519.NewKeyFromSeed(seat.Key).Public().(ed25519.PublicKey)
}
