package relay

import (
	"context"
	"errors"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// keepListed keeps the host informed of the relay, so that it is in the log and the tickets.
func (p *post) keepListed(ctx context.Context) {
	for inTouch := true; ; {
		began := time.Now()
		err := p.report(ctx, func() {
			if !inTouch {
				p.logger.Info("The host is back in touch.")
			}
			inTouch = true
		})
		if refusal, ok := errors.AsType[*gossip.Refusal](err); ok && refusal.Deleted {
			p.session.Match.Programme.Disown()
			return
		}
		if err != nil && inTouch && ctx.Err() == nil {
			p.logger.Warn("The host does not list this relay now. It goes on serving those who know it.", "reason", err)
			inTouch = false
		}
		if !task.Pause(ctx, 3*lane.RedialEvery-time.Since(began), nil) {
			return
		}
	}
}

// report returns nil once the relay has moved: the host reads addresses only at the start of a line.
func (p *post) report(ctx context.Context, answered func()) error {
	l, err := p.net.CallHost(ctx, lane.Relay)
	if err != nil {
		return err
	}
	defer l.Close()
	addrs := p.node.Addrs()
	report := &pb.RelayReport{Token: p.ticket.RelayToken, Addrs: addrs, Certs: p.node.Certs()}
	for !lane.Moved(addrs, p.node.Addrs()) {
		report.Audience = uint32(p.net.Introduced())
		if err := errors.Join(l.Send(report), l.Receive(&pb.HostListed{}, lane.MaxMessage)); err != nil {
			return err
		}
		if answered(); !task.Pause(ctx, 2*lane.Heartbeat, nil) {
			return ctx.Err()
		}
		report = &pb.RelayReport{}
	}
	return nil
}
