package p2p

import (
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/x/rate"
)

// libp2p's defaults allow 8 connections from one address, which shuts out a
// venue, and scale the total with the machine's memory. These are fixed instead.
const (
	maxConns           = 4096
	maxConnsPerAddress = 512
	maxStreamsPerPeer  = 256
	// maxConnsPerPeer leaves room to dial again beside connections that are not yet found dead.
	maxConnsPerPeer = 2 * (1 + Spares)
	// newConnsPerAddress is a rate a second, after a burst of maxConnsPerAddress.
	newConnsPerAddress = 50
)

func newResourceManager(cfg Config) (network.ResourceManager, error) {
	usual := rcmgr.ResourceLimits{Conns: maxConnsPerPeer, Streams: maxStreamsPerPeer, Memory: 64 << 20}
	// Each tunnel is a stream that a front opens to its host. Over TCP, each takes 256 KiB.
	tunnels := rcmgr.ResourceLimits{Conns: 8, Streams: maxStreamsPerPeer + MaxTunnels, Memory: 384 << 20}
	fronts := map[peer.ID]rcmgr.ResourceLimits{}
	for _, id := range cfg.Fronts {
		fronts[id] = tunnels
	}
	if cfg.IsFront {
		usual = tunnels
		usual.StreamsInbound = 16
	}
	limits := rcmgr.PartialLimitConfig{
		System:      rcmgr.ResourceLimits{Conns: maxConns, Streams: 16 * maxConns, Memory: 1 << 30},
		Transient:   rcmgr.ResourceLimits{Conns: maxConns / 2, Streams: maxConns},
		PeerDefault: usual,
		Peer:        fronts,
	}.Build(rcmgr.InfiniteLimits)
	arrivals := rate.Limit{RPS: newConnsPerAddress, Burst: maxConnsPerAddress}
	return rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(limits), rcmgr.WithMetricsDisabled(),
		rcmgr.WithLimitPerSubnet(
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 32, ConnCount: maxConnsPerAddress}},
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 56, ConnCount: maxConnsPerAddress}}),
		rcmgr.WithConnRateLimiters(&rate.Limiter{SubnetRateLimiter: rate.SubnetLimiter{
			IPv4SubnetLimits: []rate.SubnetLimit{{PrefixLength: 32, Limit: arrivals}},
			IPv6SubnetLimits: []rate.SubnetLimit{{PrefixLength: 56, Limit: arrivals}},
			GracePeriod:      time.Minute,
		}}))
}
