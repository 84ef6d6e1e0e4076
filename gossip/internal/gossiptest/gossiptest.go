package gossiptest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"math"
	"net"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/wire"
	"github.com/delaycast/delaycast/gossip/task"
)

// Stranger is the other end of every [Script].
const Stranger peer.ID = "stranger"

// The keys of the match, and where the stranger is.
var (
	SeatKey      = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{4}, 32))
	HostKey      = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{5}, 32))
	Host         = session.Peer{Key: ed25519.PublicKey(HostKey[ed25519.SeedSize:])}
	Pass         = line.Pass{Match: [16]byte{6}, Admission: [32]byte{7}}
	StrangerAddr = ma.StringCast("/ip4/127.0.0.1/tcp/1")
)

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Encode returns a message's bytes.
func Encode(t testing.TB, m proto.Message) []byte {
	t.Helper()
	b, err := proto.Marshal(m)
	Check(t, err)
	return b
}

// Frames returns messages as a line carries them.
func Frames(t testing.TB, messages ...proto.Message) (b []byte) {
	t.Helper()
	for _, m := range messages {
		b = wire.Append(b, Encode(t, m), false)
	}
	return b
}

// Offline opens no socket, whatever address it is told.
func Offline(*net.UDPAddr) (net.PacketConn, error) { return nil, errors.New("offline") }

// Endpoint returns that of a new node that is offline.
func Endpoint(t testing.TB) *line.Endpoint {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	Check(t, err)
	host, err := p2p.New(p2p.Config{Key: key, ListenUDP: Offline})
	Check(t, err)
	t.Cleanup(func() { Check(t, host.Close()) })
	return line.NewEndpoint(host, key, 0, time.Now)
}

// Session returns a node's part in the match, which ends with the test.
func Session(t testing.TB, e *line.Endpoint, role session.Role) *session.Session {
	t.Helper()
	introducers, err := session.NewIntroducers(e.P2P.ID(), Host, nil)
	Check(t, err)
	s := &session.Session{Endpoint: e, Common: new(session.Common), Pass: Pass, Introducers: introducers, Role: role, Tasks: task.NewGroup(context.Background())}
	t.Cleanup(s.Tasks.Stop)
	return s
}

// Neighbour makes the stranger a neighbour, who says some bytes on the mesh lane.
func Neighbour(t testing.TB, set *neighbour.Set, says []byte) *neighbour.Neighbour {
	n, _ := set.Add(Says(says).Line(t, set.Session.Endpoint), neighbour.Traits{}, math.MaxInt)
	return n
}
