package browsers

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"net"
	"net/netip"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	ma "github.com/multiformats/go-multiaddr"
	"github.com/pion/stun/v3"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func listening(t *testing.T, role gossip.Role) *gossip.Node {
	n, err := gossip.NewNode(gossip.Config{
		Key: ed25519.NewKeyFromSeed(bytes.Repeat([]byte{5}, 32)), Role: role, Browsers: Transports,
		Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1", "/ip4/127.0.0.1/tcp/0"},
	})
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, n.Close()) })
	testkit.Check(t, n.Listen())
	return n
}

// Tickets hold the hash, so a new Go or pion that changes it cuts their pages off from WebRTC.
func TestTheCertificateFollowsFromTheKey(t *testing.T) {
	const want = "1220af53929dfe5b99257dcf2421471d0e570082bee10c4ed09d19b2b23009685ba5"
	if certs := listening(t, gossip.Host).Certs(); len(certs) != 1 || hex.EncodeToString(certs[0]) != want {
		t.Errorf("got %x", certs)
	}
	if certs := listening(t, gossip.Spectator).Certs(); certs != nil {
		t.Errorf("a spectator takes pages, with %x", certs)
	}
}

func TestQUICsPortTellsAPageItsAddress(t *testing.T) {
	port, err := ma.StringCast(listening(t, gossip.Relay).Addrs()[0]).ValueForProtocol(ma.P_UDP)
	testkit.Check(t, err)
	conn, err := net.Dial("udp", "127.0.0.1:"+port)
	testkit.Check(t, err)
	defer func() { testkit.Check(t, conn.Close()) }()
	question, answer := stun.MustBuild(stun.TransactionID, stun.BindingRequest), &stun.Message{Raw: make([]byte, 1500)}
	testkit.Eventually(t, 20*time.Second, "an answer", func() bool {
		_, _ = conn.Write(question.Raw) // it is asked again
		testkit.Check(t, conn.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
		n, err := conn.Read(answer.Raw)
		if err == nil {
			answer.Raw = answer.Raw[:n]
		}
		return err == nil
	})
	var seen stun.XORMappedAddress
	if testkit.Check(t, answer.Decode()); seen.GetFrom(answer) != nil || seen.String() != conn.LocalAddr().String() || answer.TransactionID != question.TransactionID {
		t.Errorf("%s is seen at %s", conn.LocalAddr(), seen)
	}
}

func TestAPortIsAnsweredAtFirstAndThenLeftToGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, page := newMirror(nil), netip.MustParseAddrPort("192.0.2.1:1000")
		for second := range uint16(70) {
			if want := second%60 < 8; m.owes(page) != want {
				t.Errorf("after %d s, that the port is answered is %v", second, !want)
			}
			if !m.owes(netip.AddrPortFrom(page.Addr(), 2000+second)) {
				t.Errorf("after %d s, a new port is not answered", second)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestGamesDoNotLinkThis(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../node", "../../cmd/libdelaycast").Output()
	testkit.Check(t, err)
	for _, unwanted := range []string{"pion/", "websocket", "security/noise", "web/spectator"} {
		if strings.Contains(string(linked), unwanted) || len(linked) == 0 {
			t.Errorf("a game links %s", unwanted)
		}
	}
}
