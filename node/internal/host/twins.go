package host

import (
	"context"
	"crypto/ed25519"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A twin is another running copy of the host's folder. The two would give one number to
// different games, so each says so. A host finds its twin by calling the addresses that
// its tickets used to name, or in a log that a peer brings.

const (
	// A host looks for a twin after firstTwinLook, and ever less often up to twinLook.
	firstTwinLook = 2 * time.Second
	twinLook      = time.Minute
	// twinMemory is how long a twin that is not met again is taken to be running.
	twinMemory = 3 * twinLook
	maxFormer  = 16
)

type twinWatch struct {
	mu    sync.Mutex
	text  string
	metAt time.Duration
}

// metTwin takes note of a twin, whose address may be unknown.
func (h *Host) metTwin(addr string) {
	known := h.twinProblem() != ""
	text := "another copy of this host's folder is running"
	if addr != "" {
		text += ", at " + addr
	}
	text += ": stop one of the two, or they will give one round's number to different games"
	h.twin.mu.Lock()
	h.twin.text, h.twin.metAt = text, h.cfg.Machine.Uptime()
	h.twin.mu.Unlock()
	if !known {
		h.cfg.Logger.Error("A" + text[1:] + ".")
	}
}

// twinProblem is empty unless a twin has been met of late.
func (h *Host) twinProblem() string {
	h.twin.mu.Lock()
	defer h.twin.mu.Unlock()
	if h.cfg.Machine.Uptime()-h.twin.metAt > twinMemory {
		return ""
	}
	return h.twin.text
}

func twinPart(node ed25519.PublicKey) []byte { return slices.Concat([]byte("delaycast/1/twin"), node) }

func (h *Host) serveTwin(_ context.Context, l *gossip.Line) {
	var call pb.TwinCall
	if l.Receive(&call, lane.MaxMessage) != nil || !ed25519.Verify(h.identity.Public(), twinPart(l.RemoteKey()), call.Signature) {
		return
	}
	if call.Run != h.run {
		// The call comes from a port of its own, which says nothing.
		machine, _, _ := strings.Cut(strings.Replace(l.Path(), "/tcp/", "/udp/", 1), "/udp/")
		h.metTwin(machine)
	}
	_ = l.Send(&pb.TwinCall{Run: h.run}) // the caller looks again
}

// rememberAddrs keeps the addresses that the tickets name, before those are written anew.
func (h *Host) rememberAddrs() {
	former, all := slices.Clone(h.identity.Stored.Former), h.all()
	for _, m := range all[max(len(all)-4, 0):] {
		text, _ := os.ReadFile(m.TicketFile(ticket.Ticket{Kind: ticket.Watch})) // without it there is nothing to keep
		if t, err := ticket.Parse(string(text)); err == nil {
			former = append(former, t.Host.Addrs...)
		}
	}
	now := h.node.Addrs()
	former = slices.DeleteFunc(former, func(addr string) bool { return slices.Contains(now, addr) })
	former = slices.Compact(slices.Sorted(slices.Values(former)))
	former = former[max(len(former)-maxFormer, 0):]
	if !slices.Equal(former, h.identity.Stored.Former) {
		h.identity.Stored.Former = former
		_ = statefile.Save(h.identity.Path, &h.identity.Stored) // they are still looked at in this run
	}
}

// lookForTwins runs until ctx ends. An announced address is called too: both copies
// announce it, and it leads to one of them.
func (h *Host) lookForTwins(ctx context.Context) {
	addrs := slices.Concat(h.identity.Stored.Former, h.cfg.Announce)
	for wait := firstTwinLook; len(addrs) > 0 && task.Pause(ctx, wait, nil); wait = min(wait*3/2, twinLook) {
		if matches := h.all(); len(matches) > 0 {
			h.callTwin(ctx, matches[max(slices.IndexFunc(matches, (*Match).isAwake), 0)], addrs)
		}
	}
}

// callTwin calls from a node of its own, since no peer can dial its own identity.
func (h *Host) callTwin(ctx context.Context, m *Match, addrs []string) {
	n, err := config.Config{Machine: h.cfg.Machine}.NewNode(gossip.Caster, nil, 0)
	if err != nil {
		return
	}
	defer func() { _ = n.Close() }() // it has nothing to lose
	t := m.WatchTicket()
	t.Host.Addrs, t.Relays = addrs, nil
	net, err := t.Join(n, gossip.Caster)
	if err != nil {
		return
	}
	l, err := net.CallHost(ctx, lane.Twin)
	if err != nil {
		return
	}
	defer l.Close()
	var answer pb.TwinCall
	if l.Send(&pb.TwinCall{Run: h.run, Signature: ed25519.Sign(h.identity.Key, twinPart(l.LocalKey()))}) == nil &&
		l.Receive(&answer, lane.MaxMessage) == nil && answer.Run != h.run {
		h.metTwin(l.Path())
	}
}
