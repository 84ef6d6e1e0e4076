package gossip

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	ma "github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/internal/wire"
	"github.com/delaycast/delaycast/gossip/task"
)

var (
	seatKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{4}, 32))
	hostKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{5}, 32))
)

const stranger peer.ID = "stranger"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode(t testing.TB, m proto.Message) []byte {
	t.Helper()
	b, err := proto.Marshal(m)
	check(t, err)
	return b
}

func frames(t testing.TB, messages ...proto.Message) (b []byte) {
	t.Helper()
	for _, m := range messages {
		b = wire.Append(b, encode(t, m), false)
	}
	return b
}

// offlineNode returns a node that can open no socket, whatever addresses it is told.
func offlineNode(t testing.TB) *Node {
	t.Helper()
	n, err := NewNode(Config{ListenUDP: func(*net.UDPAddr) (net.PacketConn, error) { return nil, errors.New("offline") }})
	check(t, err)
	t.Cleanup(func() { check(t, n.Close()) })
	return n
}

func joinAs(t testing.TB, n *Node, role Role) *Match {
	t.Helper()
	m, err := n.Join(MatchConfig{ID: [16]byte{6}, Admission: [32]byte{7}, Role: role, Host: Peer{Key: ed25519.PublicKey(hostKey[ed25519.SeedSize:])}})
	check(t, err)
	t.Cleanup(m.Close)
	return m
}

// stillSwarm returns a swarm whose loop does not run, so that it only answers.
func stillSwarm(m *Match) *Swarm {
	m.tasks.Stop()
	s := m.Swarm("ann")
	m.tasks = task.NewGroup(context.Background())
	return s
}

// A script is a stream on which the stranger says some bytes, and then ends.
type script struct {
	network.Stream
	conn     scriptConn
	protocol protocol.ID
	says     io.Reader

	mu    sync.Mutex
	heard []byte
}

func newScript(says []byte) *script { return &script{says: bytes.NewReader(says)} }

func (s *script) line(ctx context.Context, n *Node) *Line { return n.newLine(ctx, s, s) }

func (s *script) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = append(s.heard, p...)
	return len(p), nil
}

func (s *script) answer() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.heard
}

func (s *script) Read(p []byte) (int, error)     { return s.says.Read(p) }
func (s *script) Conn() network.Conn             { return s.conn }
func (s *script) Protocol() protocol.ID          { return s.protocol }
func (*script) Close() error                     { return nil }
func (*script) Reset() error                     { return nil }
func (*script) SetReadDeadline(time.Time) error  { return nil }
func (*script) SetWriteDeadline(time.Time) error { return nil }

type scriptConn struct{ network.Conn }

func (scriptConn) RemotePeer() peer.ID           { return stranger }
func (scriptConn) RemoteMultiaddr() ma.Multiaddr { return ma.StringCast("/ip4/127.0.0.1/tcp/1") }
func (scriptConn) Stat() network.ConnStats       { return network.ConnStats{} }
func (scriptConn) IsClosed() bool                { return false }
func (scriptConn) Close() error                  { return nil }
