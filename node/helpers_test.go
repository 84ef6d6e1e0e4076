package node

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/keys"
)

var (
	testSeatKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{4}, 32))
	testHostKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{5}, 32))
	testTerms   = terms{id: [16]byte{6}, name: "Grand final", delay: 3 * time.Minute, lead: 30 * time.Second, interval: 10 * time.Second, grace: time.Minute, game: rawGame}
)

func testTicket(kind TicketKind) Ticket {
	t := Ticket{kind: kind, terms: testTerms, secret: keys.Secret{3}, admission: keys.Secret{3}.Admission(), host: gossip.Peer{
		Key: ed25519.PublicKey(testHostKey[ed25519.SeedSize:]), Addrs: []string{"/ip4/127.0.0.1/udp/7347/quic-v1", "/ip6/::1/tcp/7347"},
	}}
	if kind == RelayTicket {
		t.secret, t.relayToken, t.relays = keys.Secret{}, []byte("token"), []gossip.Peer{t.host}
	}
	if kind == PlayerTicket {
		t.seat, t.seatKey = "[AB]c 火", testSeatKey
	}
	return t
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks that err is one line with the given words, and of kind if that
// is not nil.
func wantError(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got %v; want one line of the kind %v, with %q", err, kind, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}
