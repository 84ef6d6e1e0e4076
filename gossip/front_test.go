package gossip

import (
	"strings"
	"testing"

	"github.com/delaycast/delaycast/gossip/internal/frontpb"
	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/line"
)

func TestFrontAndHostRefuseThoseWithoutAPart(t *testing.T) {
	front, host := newNode(t, Config{Role: Front, ListenUDP: gossiptest.Offline}), offlineNode(t)
	for _, c := range []struct {
		callee     *Node
		lane, want string
	}{
		{front, line.Reserve, "not its ticket"},
		{front, line.Tunnel, "the host is not connected"},
		{front, line.Mesh, "it is a front"},
		{host, line.Arrival, "does not run through the caller"},
	} {
		says := append(hello(t, c.callee), gossiptest.Frames(t, &frontpb.CallerTunnel{To: []byte(gossiptest.Stranger)})...)
		if r := refusal(t, c.callee, line.ProtocolID(c.lane), says); r == nil || !strings.Contains(r.Reason, c.want) {
			t.Errorf("on the %s lane: got %v, want %q", c.lane, r, c.want)
		}
	}
}
