package rogue

import (
	"bufio"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/crypto/chacha20poly1305"
)

const meshsub = "/meshsub/1.1.0"

// Topics is a rogue on GossipSub. It hears the log and the chat, and passes nothing on
// by itself. Its methods are safe for concurrent use.
type Topics struct {
	rogue *Rogue
	aead  cipher.AEAD

	mu      sync.Mutex
	streams map[peer.ID]network.Stream
	heard   map[string][]Message
	raw     []Frame
}

// Topics subscribes with every peer that is connected from now on.
func (r *Rogue) Topics() *Topics {
	// Neither call can fail with these sizes.
	key, _ := hkdf.Key(sha256.New, r.Admission[:], nil, "delaycast/1/topic", chacha20poly1305.KeySize)
	aead, _ := chacha20poly1305.New(key)
	t := &Topics{rogue: r, aead: aead, streams: map[peer.ID]network.Stream{}, heard: map[string][]Message{}}
	r.self.SetStreamHandler(meshsub, t.listen)
	return t
}

func (t *Topics) name(topic string) []byte {
	return fmt.Appendf(nil, "/delaycast/%s/1/%x", topic, t.rogue.match)
}

func (t *Topics) listen(in network.Stream) {
	defer func() { _ = in.Reset() }()
	from := in.Conn().RemotePeer()
	out, err := t.rogue.self.NewStream(t.rogue.ctx, from, meshsub)
	if err != nil {
		return
	}
	var hello, grafts Message
	for _, topic := range []string{"log", "chat"} {
		hello = hello.Bytes(1, Message{}.Int(1, 1).Bytes(2, t.name(topic)))
		grafts = grafts.Bytes(3, Message{}.Bytes(1, t.name(topic)))
	}
	writeRPC(out, hello.Bytes(3, grafts))
	t.mu.Lock()
	t.streams[from] = out
	t.mu.Unlock()
	for r := bufio.NewReader(in); ; {
		size, err := binary.ReadUvarint(r)
		rpc := make(Message, min(size, 1<<20))
		if _, readErr := io.ReadFull(r, rpc); err != nil || readErr != nil {
			return
		}
		if !t.rogue.cfg.Forgetful {
			t.mu.Lock()
			t.raw = append(t.raw, Frame{At: time.Now(), From: from, Lane: meshsub, Payload: rpc})
			t.mu.Unlock()
		}
		for _, published := range rpc.All(2) {
			t.keep(string(published.Get(4)), published.Get(2))
		}
	}
}

func (t *Topics) keep(topic string, box []byte) {
	size := min(len(box), t.aead.NonceSize())
	plain, err := t.aead.Open(nil, box[:size], box[size:], nil)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil && !slices.ContainsFunc(t.heard[topic], func(m Message) bool { return slices.Equal(m, plain) }) {
		t.heard[topic] = append(t.heard[topic], plain)
	}
}

func writeRPC(s network.Stream, rpc Message) {
	_ = s.SetWriteDeadline(time.Now().Add(time.Second))
	_, _ = s.Write(append(binary.AppendUvarint(nil, uint64(len(rpc))), rpc...)) // a rogue does not care whether it arrives
}

// Heard returns what has come on "log" or "chat", decrypted, each message once.
func (t *Topics) Heard(topic string) []Message {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.heard[string(t.name(topic))])
}

// Raw returns all that peers have sent on GossipSub, with their subscriptions.
func (t *Topics) Raw() []Frame {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.raw)
}

// Publish sends a message to every neighbour. It is encrypted afresh, so GossipSub takes
// it for new. Calls must not overlap.
func (t *Topics) Publish(topic string, plain []byte) {
	nonce := make([]byte, t.aead.NonceSize())
	rand.Read(nonce)
	rpc := Message{}.Bytes(2, Message{}.Bytes(2, t.aead.Seal(nonce, nonce, plain, nil)).Bytes(4, t.name(topic)))
	for _, id := range t.rogue.Neighbours() {
		t.mu.Lock()
		s := t.streams[id]
		t.mu.Unlock()
		if s != nil {
			writeRPC(s, rpc)
		}
	}
}

// Sign returns body as a member of the chat signs it, for "chat" or for "member".
func (r *Rogue) Sign(purpose string, key ed25519.PrivateKey, body Message) []byte {
	return slices.Concat[[]byte](key[ed25519.SeedSize:], ed25519.Sign(key, slices.Concat[[]byte]([]byte("delaycast/1/"+purpose), r.match, body)), body)
}
