package gossip

import (
	"context"
	"crypto/hmac"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// answer admits a stream that a peer opened and hands it to its lane.
func (n *Node) answer(ctx context.Context, s network.Stream) {
	l := n.newLine(ctx, s, s)
	defer l.abort()
	if n.ledger.isBanned(l.peer()) {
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
	if l.Receive(&hello, maxHello) != nil {
		return
	}
	m := n.match(hello.Match)
	if n.closing.Load() { // its matches are gone only until it is started again
		l.Refuse(false, "it is shutting down")
		return
	}
	if m == nil || !hmac.Equal(hello.Proof, m.proof(l.peer(), n.host.ID())) {
		l.refuse(n.graves.refusal(&hello, l.peer(), n.host.ID()))
		return
	}
	if m.tasks.Enter() {
		defer m.tasks.Leave()
		defer context.AfterFunc(m.tasks.Context(), l.abort)()
		m.serve(m.tasks.Context(), l, lane, hello.Channel)
	}
}

func (n *Node) match(id []byte) *Match {
	if len(id) != 16 {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.matches[[16]byte(id)]
}

// graves are the matches that a host has deleted: each one's admission key, by its id.
type graves struct{ sync.Map }

// Bury has the node tell whoever holds a ticket of a match that it has been deleted.
func (n *Node) Bury(id [16]byte, admission [32]byte) { n.graves.Store(string(id[:]), admission) }

func (g *graves) refusal(hello *pb.CallerHello, caller, callee peer.ID) *pb.Refusal {
	if admission, ok := g.Load(string(hello.Match)); ok && hmac.Equal(hello.Proof, prove(admission.([32]byte), caller, callee)) {
		return &pb.Refusal{Final: true, NoMatch: true, Deleted: true, Reason: "the match has been deleted; ask the organiser for a new ticket"}
	}
	// It is not final, or a caller that knows no better would never come back.
	return &pb.Refusal{NoMatch: true, Reason: "it has no match for this ticket; check that the host runs on the right folder, or ask the organiser for a new ticket"}
}
