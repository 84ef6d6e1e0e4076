package gossip

import (
	"bytes"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestVectors(t *testing.T) {
	var v struct {
		Inputs  struct{ Match testkit.Hex }
		Derived struct{ Admission, Topic testkit.Hex }
		Entries []testkit.Vector
		Proofs  []struct {
			testkit.Vector
			Caller, Callee, Proof testkit.Hex
		}
	}
	testkit.ReadVectors(t, "..", &v)
	m := joinAs(t, offlineNode(t), Spectator)
	m.cfg.ID, m.cfg.Admission = [16]byte(v.Inputs.Match), [32]byte(v.Derived.Admission)

	if m.host.ID != peer.ID(v.Proofs[0].Callee) {
		t.Errorf("the host's peer id is %x", []byte(m.host.ID))
	}
	for _, c := range v.Proofs {
		if got := m.proof(peer.ID(c.Caller), peer.ID(c.Callee)); bytes.Equal(got, c.Proof) != c.Valid {
			t.Errorf("%s: the proof is %x", c.Name, got)
		}
	}
	for _, c := range v.Entries {
		c.Passes(t, m.log.Restore([][]byte{c.Bytes}))
	}
	if got := listFacts(m.log); got != "match=\n\x03ann" {
		t.Errorf("the facts are %q", got)
	}
	aead, err := chacha20poly1305.New(v.Derived.Topic)
	check(t, err)
	nonce := make([]byte, aead.NonceSize())
	if _, err := aead.Open(nil, nonce, m.log.cipher().Seal(nil, nonce, nil, nil), nil); err != nil {
		t.Errorf("the topic has another key: %v", err)
	}
}
