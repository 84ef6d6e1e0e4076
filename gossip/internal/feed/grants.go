package feed

import (
	"context"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/upload"
)

// ServePull sends a neighbour the live blocks that it asks for, whenever there is room for
// them, until either end gives up.
func (s *Set) ServePull(l *line.Line) {
	var request pb.CallerFetch
	f, n := s.receiveRequest(l, &request)
	if f == nil {
		return
	}
	ctx, cancel := f.with(n)
	defer cancel()
	defer f.giver.admit(n, cancel)()
	defer context.AfterFunc(ctx, l.Abort)()
	flow, wants := l.Pace(ctx), make(chan line.Want, 1)
	flow.Live()
	defer flow.Close()
	s.session.Tasks.TryGo(func(context.Context) {
		defer cancel()
		l.ReadReceipts(flow, func(want line.Want) bool {
			if len(wants) > 0 || want.Pieces.Len() > choice.MostAsked || !n.Charge() {
				return false
			}
			wants <- want
			return true
		})
	})
	for {
		select {
		case <-ctx.Done():
			return
		case want := <-wants:
			if f.answer(l, n, flow, want) != nil {
				return
			}
		}
	}
}

// overbooking is how much longer than usual the uplink may be full for one who had an offer, or has no time left.
const overbooking = 500 * time.Millisecond

func (f *Feed) answer(l *line.Line, n *neighbour.Neighbour, flow *upload.Flow, want line.Want) error {
	refuse := func(retry time.Duration) error {
		return l.Send(&bulkpb.CalleeGrant{RetryMs: uint32(retry.Milliseconds())})
	}
	// An old block is catch-up, which takes its turn on the bulk lane.
	have, first, cadence := f.gate.have(), want.Pieces.Min(), f.cadence()
	if !have.Has(first) || first+2*cadence.Window()+choice.MostAsked < have.Max() || n.ViaHost {
		return refuse(cadence.Step())
	}
	asked := want.Pieces.Intersect(cadence.Parcel(first))
	if f.giver.isSpent(n, asked.Len()) {
		return refuse(cadence.Step())
	}
	usual, done := f.giver.give(n, asked, want.Urgent)
	whole := false
	defer func() { done(whole) }()
	if !usual && !want.Urgent {
		return refuse(f.lead / 6)
	}
	retry := f.session.Budget.Full()
	if !want.Urgent || want.Within <= f.lead/5 {
		retry -= overbooking
	}
	if retry > 0 && !f.session.Role.Introduces() { // before the disk is read
		return refuse(retry)
	}
	found, size := f.gather(asked)
	if len(found) == 0 || !f.server.inCredit() {
		return refuse(cadence.Step())
	}
	if retry := flow.Grant(size, min(want.Within, 2*f.lead), f.session.Role != session.Spectator); retry > 0 {
		return refuse(retry)
	}
	f.server.spend(len(found))
	f.giver.charge(n, len(found))
	defer n.Use()()
	if f.wake.Ring(); want.Urgent && (!usual || f.session.Role == session.Relay) {
		f.set.channel.Shortfall.Add(size, time.Now())
	}
	err := l.Queue(&bulkpb.CalleeGrant{Count: uint32(len(found)), Size: uint32(size)})
	for _, b := range found {
		if err == nil {
			err = f.send(l, b, nil)
		}
	}
	whole = err == nil
	return err
}

// gather reads the lowest of some blocks, as far as we have them and they fit one answer.
func (f *Feed) gather(wanted blocks.Set) (found []*blocks.Block, size int) {
	for ; !wanted.Empty(); wanted = wanted.Minus(wanted.Oldest(1)) {
		b, err := f.read(wanted.Min())
		if err != nil || size+len(b.Bytes()) > blocks.MaxBlock {
			break
		}
		found, size = append(found, b), size+len(b.Bytes())
	}
	return found, size
}
