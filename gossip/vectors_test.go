package gossip

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/crypto/chacha20poly1305"
)

// hexBytes is bytes as docs/vectors.json writes them.
type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

type vector struct {
	Name  string
	Valid bool
	Bytes hexBytes
}

// passes checks a vector against how reading it went, and reports whether it was read.
func (v vector) passes(t *testing.T, err error) bool {
	t.Helper()
	if (err == nil) != v.Valid {
		t.Errorf("%s: got %v", v.Name, err)
	}
	return err == nil
}

func TestVectors(t *testing.T) {
	var v struct {
		Inputs  struct{ Match hexBytes }
		Derived struct{ Admission, Topic hexBytes }
		Entries []vector
		Proofs  []struct {
			vector
			Caller, Callee, Proof hexBytes
		}
	}
	file, err := os.ReadFile("../docs/vectors.json")
	check(t, err)
	check(t, json.Unmarshal(file, &v))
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
		c.passes(t, m.log.Restore([][]byte{c.Bytes}))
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
