package gossip

import (
	"context"
	"crypto/hmac"
	"fmt"
	"strconv"
	"strings"

	"github.com/libp2p/go-libp2p/core/network"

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
	absent, admitted := n.absent.admit(&hello, l.peer(), n.host.ID())
	if m == nil && admitted && absent.wake != nil && !n.closing.Load() {
		absent.wake()
		m = n.match(hello.Match)
	}
	if n.closing.Load() { // its matches are gone only until it is started again
		l.Refuse(false, "it is shutting down")
		return
	}
	if m == nil || !hmac.Equal(hello.Proof, m.proof(l.peer(), n.host.ID())) {
		l.refuse(absent.refusal(admitted))
		return
	}
	if m.tasks.Enter() {
		defer m.tasks.Leave()
		defer m.use()()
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
