package gossiptest

import (
	"bytes"
	"context"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/delaycast/delaycast/gossip/internal/line"
)

// A Script is a stream on which the stranger says some bytes, and then ends.
type Script struct {
	network.Stream
	// Lane is its protocol id.
	Lane protocol.ID
	says io.Reader

	mu    sync.Mutex
	heard []byte
}

// Says returns a script.
func Says(says []byte) *Script { return Reads(bytes.NewReader(says)) }

// Reads returns a script that says what r yields.
func Reads(r io.Reader) *Script { return &Script{says: r} }

// Line returns a line to the stranger, which ends with the test.
func (s *Script) Line(t testing.TB, e *line.Endpoint) *line.Line {
	l := e.Wrap(t.Context(), s, s)
	t.Cleanup(l.Abort)
	return l
}

func (s *Script) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = append(s.heard, p...)
	return len(p), nil
}

// Answer returns what the stranger has been sent.
func (s *Script) Answer() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.heard
}

func (s *Script) Read(p []byte) (int, error)     { return s.says.Read(p) }
func (s *Script) Conn() network.Conn             { return scriptConn{} }
func (s *Script) Protocol() protocol.ID          { return s.Lane }
func (*Script) Close() error                     { return nil }
func (*Script) Reset() error                     { return nil }
func (*Script) SetReadDeadline(time.Time) error  { return nil }
func (*Script) SetWriteDeadline(time.Time) error { return nil }

type scriptConn struct{ network.Conn }

func (scriptConn) RemotePeer() peer.ID           { return Stranger }
func (scriptConn) RemoteMultiaddr() ma.Multiaddr { return StrangerAddr }
func (scriptConn) Stat() network.ConnStats       { return network.ConnStats{} }
func (scriptConn) IsClosed() bool                { return false }
func (scriptConn) GetStreams() []network.Stream  { return nil }
func (scriptConn) Close() error                  { return nil }

// NewStream fails, so a host that is shown a longer log cannot fetch it from a script.
func (scriptConn) NewStream(context.Context) (network.Stream, error) { return nil, network.ErrNoConn }
