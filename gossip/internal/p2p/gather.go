package p2p

import (
	"net"
	"time"

	"golang.org/x/net/ipv4"

	"github.com/delaycast/delaycast/gossip/task"
)

// A socket is crowded while it gets from fewestPackets to mostPackets in a beat, over crowdWindow.
// Fewer cost too little to wait for, and more might not fit in Linux's usual buffer.
const (
	fewestPackets = 12
	mostPackets   = 150
	crowdWindow   = 8 * task.BeatGap
)

// A gatherer is a socket that, while it is crowded, is read once in each [task.BeatGap].
// QUIC reads it from one goroutine.
type gatherer struct {
	*net.UDPConn
	beat    *task.Beat
	batches interface {
		ReadBatch([]ipv4.Message, int) (int, error)
	}

	crowded, drained bool
	// count is the packets since countedFrom.
	count       int
	countedFrom time.Time
}

func (h *Host) listenGathering(network string, addr *net.UDPAddr) (net.PacketConn, error) {
	conn, err := net.ListenUDP(network, addr)
	if err != nil {
		return nil, err
	}
	return &gatherer{UDPConn: conn, beat: &h.Beat, batches: ipv4.NewPacketConn(conn)}, nil
}

// ReadBatch is what quic-go calls, on the systems that have it.
func (g *gatherer) ReadBatch(packets []ipv4.Message, flags int) (int, error) {
	if g.crowded && g.drained {
		time.Sleep(task.UntilBeat(time.Now()))
	}
	n, err := g.batches.ReadBatch(packets, flags)
	g.count, g.drained = g.count+max(n, 0), n < len(packets)
	if now := time.Now(); now.Sub(g.countedFrom) >= crowdWindow {
		each := g.count / int(now.Sub(g.countedFrom)/task.BeatGap)
		if g.crowded = each >= fewestPackets && each <= mostPackets; g.crowded {
			g.beat.Keep(now)
		}
		g.count, g.countedFrom = 0, now
	}
	return n, err
}
