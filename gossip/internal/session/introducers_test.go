package session_test

import (
	"bytes"
	"crypto/ed25519"
	"testing"

	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/matchlog"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

func TestLogReplacesTheTicketsRelays(t *testing.T) {
	relay := func(n byte, addrs ...string) session.Peer {
		return session.Peer{Key: bytes.Repeat([]byte{n}, ed25519.PublicKeySize), Addrs: addrs}
	}
	const addr = "/ip4/127.0.0.1/tcp/1"
	in, err := session.NewIntroducers("self", gossiptest.Host, []session.Peer{relay(9, addr)})
	gossiptest.Check(t, err)
	for _, step := range []struct {
		changed []matchlog.Fact
		want    []byte
	}{
		{[]matchlog.Fact{{Key: "match", Value: []byte{1}}}, nil},
		{[]matchlog.Fact{session.RelayFact(relay(2, addr)), session.RelayFact(relay(1, addr))}, []byte{1, 2}},
		{[]matchlog.Fact{{Key: "relay/nonsense", Value: []byte{0xff}}}, []byte{1, 2}},
		{[]matchlog.Fact{session.RelayFact(relay(1))}, []byte{2}},
	} {
		in.ReadRelays(step.changed)
		var got []byte
		for _, r := range in.Relays() {
			got = append(got, r.Key[0])
		}
		if !bytes.Equal(got, step.want) {
			t.Errorf("after %v the relays are %v, want %v", step.changed, got, step.want)
		}
	}
}
