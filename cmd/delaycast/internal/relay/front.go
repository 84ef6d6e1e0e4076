package relay

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

func runFront(ctx context.Context, a *cli.App, f *cli.NodeFlags) error {
	if err := f.Complete(a); err != nil {
		return err
	}
	ctx, stop := a.Interrupts.Next(ctx)
	defer stop()
	front, err := node.NewFront(f.Config)
	if err != nil {
		return f.Blame(err)
	}
	shutDown, err := a.Serve(front, f)
	if err != nil {
		return err
	}
	defer shutDown()
	ticket, addrs := front.Ticket().String(), front.Status().Addrs
	a.Console.Post(map[string]string{"event": "front", "ticket": ticket, "file": front.TicketFile()},
		"For hosts that you trust (delaycast host --via TICKET), also in "+front.TicketFile(), ticket, "")
	a.Console.Event("fronting", map[string]any{"addrs": addrs}, "Fronting at %s. Ctrl-C stops.", strings.Join(addrs, ", "))
	defer a.Console.Follow(time.Second, func() {
		hosts, connections := front.Carrying()
		a.Console.Progress(fmt.Sprint(hosts), map[string]int{"hosts": hosts, "connections": connections},
			units.Count(hosts, "host")+", "+units.Count(connections, "connection"))
	})()
	<-ctx.Done()
	return nil
}
