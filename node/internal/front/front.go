package front

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/link"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/tickettext"
)

// addrsEvery is how often the front looks whether its addresses have changed.
const addrsEvery = 2 * time.Second

// A Front is safe for concurrent use; node.Front documents it.
type Front struct {
	cfg      config.Config
	identity *config.Identity
	node     *gossip.Node
	tasks    *task.Group
	close    func() error
}

// New starts a front, and writes its ticket.
func New(cfg config.Config) (*Front, error) {
	cfg, err := cfg.Complete()
	if err != nil {
		return nil, err
	}
	f := &Front{cfg: cfg, tasks: task.NewGroup(context.Background())}
	if f.identity, err = config.OpenIdentity(cfg, "front", "front", true); err != nil {
		return nil, err
	}
	f.close = sync.OnceValue(f.stop)
	if err := f.start(); err != nil {
		_ = f.Close() // the first error is the one to report
		return nil, err
	}
	return f, nil
}

func (f *Front) start() (err error) {
	if f.node, err = f.identity.NewNode(gossip.Front, config.FrontPort); err != nil {
		return err
	}
	if err := f.identity.Listen(f.node); err != nil {
		return err
	}
	written := f.node.Addrs()
	if len(written) == 0 {
		return fault.Invalid("the front has no address that others could dial: announce one")
	}
	if err := f.writeTicket(); err != nil {
		return err
	}
	f.tasks.Go(func(ctx context.Context) {
		for task.Sleep(ctx, addrsEvery) {
			if now := f.node.Addrs(); lane.Moved(written, now) && f.writeTicket() == nil {
				written = now
				f.cfg.Logger.Warn("The front's addresses have changed. Start its hosts again with its new ticket.", "file", f.TicketFile())
			}
		}
	})
	return nil
}

func (f *Front) writeTicket() error {
	if err := disk.WriteSecret(f.TicketFile(), []byte(Text(f.Ticket())+"\n")); err != nil {
		return f.cfg.DiskError(err)
	}
	return nil
}

// Ticket returns the ticket, with the front's present addresses.
func (f *Front) Ticket() gossip.FrontTicket { return f.node.FrontTicket() }

// TicketFile returns the file in which the front keeps its ticket.
func (f *Front) TicketFile() string { return filepath.Join(f.cfg.Dir, "front.ticket") }

// Carrying returns how many hosts run through the front, and how many connections lead to them.
func (f *Front) Carrying() (hosts, connections int) { return f.node.Carrying() }

// Status counts each host and each connection as a neighbour.
func (f *Front) Status() status.Node {
	hosts, connections := f.Carrying()
	traffic := f.node.Stats()
	traffic.Neighbours = hosts + connections
	return status.Node{Role: "front", Addrs: f.node.Addrs(), Matches: []status.Match{}, Traffic: traffic}
}

// Close stops the front.
func (f *Front) Close() error { return f.close() }

// stop also undoes a start that has failed halfway.
func (f *Front) stop() (err error) {
	if f.tasks.Stop(); f.node != nil {
		err = f.node.Close()
	}
	return errors.Join(err, f.identity.Close())
}

// Text returns a ticket as a string, which is a secret.
func Text(t gossip.FrontTicket) string { return tickettext.Encode(link.FrontKind, t.Encode()) }

// Parse reads the only front's ticket in a text.
func Parse(text string) (t gossip.FrontTicket, _ error) {
	found, err := tickettext.Find(text)
	if err != nil {
		return t, fault.Invalid("%w", err)
	}
	switch found = slices.DeleteFunc(found, func(f tickettext.Found) bool { return f.Kind != link.FrontKind }); {
	case len(found) == 0:
		return t, fault.Invalid("that is not a front's ticket: take front.ticket from the front's folder")
	case len(found) > 1:
		return t, fault.Invalid("there is more than one front's ticket here: give each by itself")
	case found[0].Err != nil:
		return t, fault.Invalid("%w", found[0].Err)
	}
	if t, err = gossip.DecodeFrontTicket(found[0].Payload); err != nil {
		return t, fault.Invalid("%w: take front.ticket from the front's folder again", err)
	}
	return t, nil
}
