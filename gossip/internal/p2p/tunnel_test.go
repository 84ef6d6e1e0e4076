package p2p

import (
	"context"
	"crypto/ed25519"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

// libp2p alone stops at 256 streams on a connection.
func TestFrontHasAStreamForEveryTunnel(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	start := func(cfg Config) *Host {
		_, cfg.Key, _ = ed25519.GenerateKey(nil)
		h, err := New(cfg)
		check(err)
		t.Cleanup(func() { _ = h.Close() })
		return h
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, addr := range []string{"/ip4/127.0.0.1/udp/0/quic-v1", "/ip4/127.0.0.1/tcp/0"} {
		front := start(Config{IsFront: true})
		check(front.Network().Listen(ma.StringCast(addr)))
		host := start(Config{Fronts: []peer.ID{front.ID()}})
		check(host.Network().Listen(ma.StringCast(addr)))
		host.SetStreamHandler("/test", func(s network.Stream) { _, _ = s.Write([]byte{1}) })
		host.Learn(front.ID(), front.Reachable()...)
		check(host.Connect(ctx, peer.AddrInfo{ID: front.ID()}))
		for range MaxTunnels {
			s, err := front.NewStream(ctx, host.ID(), "/test")
			check(err)
			_, err = s.Read(make([]byte, 1))
			check(err)
		}
	}
}
