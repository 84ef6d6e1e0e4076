package world

import (
	"container/heap"
	"net/netip"
	"time"
)

// A packet is on its way, or waits to be read.
type packet struct {
	from *socket
	to   *Machine
	port uint16
	data []byte

	// due is when it comes to the far link or, once it is through, to the socket.
	due     time.Duration
	order   uint64
	through bool
	next    *packet // in a socket's inbox, or among the world's spares
}

// A flight is a heap of packets, with the first that is due on top.
type flight []*packet

func (f flight) Len() int      { return len(f) }
func (f flight) Swap(i, j int) { f[i], f[j] = f[j], f[i] }
func (f *flight) Push(p any)   { *f = append(*f, p.(*packet)) }

func (f flight) Less(i, j int) bool {
	return f[i].due < f[j].due || f[i].due == f[j].due && f[i].order < f[j].order
}

func (f *flight) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}

// send takes a packet through the weather and its sender's link. Like the rest of this
// file, it needs the world's lock.
func (w *World) send(from *socket, to netip.AddrPort, data []byte) {
	now, far := time.Since(w.began), w.machines[to.Addr()]
	for range w.copies(from.machine, far) {
		leaves, ok := from.machine.uplink.pass(now, len(data))
		if !ok || far == nil {
			continue
		}
		p := w.spare
		if p == nil {
			p = &packet{}
		}
		w.spare = p.next
		*p = packet{from: from, to: far, port: to.Port(), data: append(p.data[:0], data...)}
		w.launch(p, leaves+w.latency(from.machine, far))
	}
	w.setAlarm(now)
}

func (w *World) launch(p *packet, due time.Duration) {
	w.launched++
	p.due, p.order = due, w.launched
	heap.Push(&w.flight, p)
}

func (w *World) recycle(p *packet) { p.next, w.spare = w.spare, p }

// setAlarm has the world woken when the first packet is due.
func (w *World) setAlarm(now time.Duration) {
	if len(w.flight) == 0 {
		return
	}
	if at := (w.flight[0].due + w.grain - 1).Truncate(w.grain); w.alarmAt == 0 || at < w.alarmAt {
		w.alarmAt = at
		w.alarm.Reset(at - now)
	}
}

// land takes the packets that are due through their receivers' links.
func (w *World) land() {
	now := time.Since(w.began)
	for len(w.flight) > 0 && w.flight[0].due <= now {
		p := heap.Pop(&w.flight).(*packet)
		s, leaves, ok := p.to.sockets[p.port], p.due, true
		if !p.through {
			leaves, ok = p.to.downlink.pass(p.due, len(p.data))
		}
		switch {
		case ok && (leaves > now || !p.through && leaves > p.due):
			p.through = true
			w.launch(p, leaves)
		case !ok || s == nil || !s.take(p):
			w.recycle(p)
		}
	}
	w.alarmAt = 0
	w.setAlarm(now)
}
