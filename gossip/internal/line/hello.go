package line

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multistream"

	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// A Pass names a match, and holds the key that every ticket of it yields.
type Pass struct {
	Match     [16]byte
	Admission [32]byte
}

// Proof shows that caller holds a ticket. It names both ends, so the callee cannot
// use it anywhere else.
func (p Pass) Proof(caller, callee peer.ID) []byte {
	mac := hmac.New(sha256.New, p.Admission[:])
	mac.Write([]byte("delaycast/1/proof" + caller + callee))
	return mac.Sum(nil)[:16]
}

// Open opens a line that is reset when ctx ends. Naming the connection matters after
// an outage, when a dead one to the same peer may still be open. The protocol id and
// the hello go out with the first message, so opening costs no round trip.
func (e *Endpoint) Open(ctx context.Context, pass Pass, conn network.Conn, lane, channel string) (*Line, error) {
	opening, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	s, err := conn.NewStream(opening)
	if err != nil {
		return nil, err
	}
	l := e.Wrap(ctx, s, multistream.NewMSSelect(s, ProtocolID(lane)))
	err = l.Queue(&pb.CallerHello{
		Match: pass.Match[:], Proof: pass.Proof(conn.LocalPeer(), conn.RemotePeer()), Channel: channel,
	})
	if err = errors.Join(err, s.SetProtocol(ProtocolID(lane))); err != nil {
		l.Abort()
		return nil, err
	}
	return l, nil
}

// A Call is a line that a peer has opened, and what it asks for.
type Call struct {
	*Line
	Lane, Channel string
	// Match is only the caller's word, until [Call.Proves].
	Match [16]byte

	proof []byte
}

// Proves reports whether the caller holds a ticket of the match that has this admission key.
func (c Call) Proves(admission [32]byte) bool {
	return hmac.Equal(c.proof, Pass{c.Match, admission}.Proof(c.Peer(), c.end.P2P.ID()))
}

// Answer reads a caller's hello and hands the call to handle. The line ends when that returns.
func (e *Endpoint) Answer(ctx context.Context, s network.Stream, handle func(Call)) {
	l := e.Wrap(ctx, s, s)
	defer l.Abort()
	if e.Ledger.Banned(l.Peer()) {
		_ = s.Conn().Close() // it may have gone already
		return
	}
	lane, versionText, _ := strings.Cut(strings.TrimPrefix(string(s.Protocol()), protocolPrefix), "/")
	if version, _ := strconv.ParseUint(versionText, 10, 32); version != protocolVersion {
		_, _ = l.in.Peek(1) // refusing before the caller has written would fail its write instead
		l.Refuse(true, fmt.Sprintf("the caller speaks protocol version %d and the peer that it called speaks version %d: upgrade whichever delaycast is older",
			version, protocolVersion))
		return
	}
	var hello pb.CallerHello
	if l.Receive(&hello, MaxRequest) != nil {
		return
	}
	call := Call{Line: l, Lane: lane, Channel: hello.Channel}
	if len(hello.Match) == len(call.Match) { // or it proves nothing
		call.Match, call.proof = [16]byte(hello.Match), hello.Proof
	}
	handle(call)
}
