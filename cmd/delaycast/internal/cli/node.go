package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delaycast/delaycast/gossip/browsers"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web"
)

// NodeFlags are those of every command that runs a node.
type NodeFlags struct {
	node.Config
	Web web.Config
	via []string

	server *web.Server
}

// Add gives a command the flags.
func (f *NodeFlags) Add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	AddDirFlag(flags, &f.Dir)
	flags.StringArrayVar(&f.Listen, "listen", nil, "a `MULTIADDR` to listen on; repeatable (default QUIC and TCP everywhere)")
	flags.StringArrayVar(&f.Announce, "announce", nil, "a `MULTIADDR` for others to dial, if not the same; repeatable")
	flags.Var(Rate(&f.MaxUpload), "max-upload", "a cap on what it serves, such as 500k, 2MB/s or 8Mbit")
	flags.BoolVar(&f.MapPorts, "map-ports", false, "ask the router to forward a port, with UPnP or NAT-PMP")
	flags.Var(Text(&f.Web.Addr), "http", "serve its page, /api/status and /metrics at `ADDR`: a port on loopback, or HOST:PORT")
	if cmd.Name() != "record" { // a player is not to be found
		flags.BoolVar(&f.LAN, "lan", false, "find peers on the local network, with mDNS")
	}
	if cmd.Name() == "host" {
		flags.StringArrayVar(&f.via, "via", nil, "run through a front, where nobody can dial this machine: its `TICKET`, or that file; repeatable")
	}
}

// AddDirFlag adds --dir to flags.
func AddDirFlag(flags *pflag.FlagSet, dir *string) {
	flags.Var(Text(dir), "dir", "the `DIR` that holds the state (default: in your data folder)")
}

// StateDir returns the folder that --dir stands for.
func StateDir(dir string) (string, error) {
	if dir != "" {
		return dir, nil
	}
	dir, err := node.DefaultDir()
	return dir, WithFlag(err, "--dir")
}

// Complete fills in what no flag gave.
func (f *NodeFlags) Complete(a *App) (err error) {
	f.Logger, f.Browsers = a.Console.Logger(), browsers.Transports
	for _, source := range f.via {
		ticket, err := readSource(source, node.ParseFrontTicket)
		if err != nil {
			return WithFlag(err, "--via")
		}
		f.Via = append(f.Via, ticket)
	}
	f.Dir, err = StateDir(f.Dir)
	return err
}

// Blame adds to an error from starting a node the flag whose value it speaks of.
func (f *NodeFlags) Blame(err error) error {
	quoted := func(addr string) bool { return strings.Contains(err.Error(), strconv.Quote(addr)) }
	switch {
	case errors.Is(err, node.ErrUnreachable):
		return err
	case slices.ContainsFunc(f.Listen, quoted), strings.Contains(err.Error(), "cannot listen"):
		return WithFlag(err, "--listen")
	case slices.ContainsFunc(f.Announce, quoted):
		return WithFlag(err, "--announce")
	case strings.Contains(err.Error(), "those fronts"):
		return WithFlag(err, "--via")
	case strings.Contains(err.Error(), " "+f.Dir):
		return WithFlag(err, "--dir")
	}
	return err
}

type runningNode interface {
	io.Closer
	Status() node.Status
}

// Serve serves a node's pages, and lets other commands find it. The function that
// it returns shuts the node down, and so does an error.
func (a *App) Serve(n runningNode, f *NodeFlags) (shutDown func(), err error) {
	cfg := f.Web
	cfg.Dir, cfg.Status = f.Dir, n.Status
	cfg.Host, _ = n.(*node.Host)
	cfg.Spectator, _ = n.(*node.Spectator)
	server, err := web.Serve(cfg)
	shutDown = func() {
		a.Interrupts.Release()
		if server != nil {
			_ = server.Close() // what it leaves is swept up by the next node
		}
		if err := n.Close(); err != nil {
			f.Logger.Warn("the node did not shut down cleanly: " + err.Error())
		}
	}
	switch {
	case err == nil:
		f.server = server
		a.announcePages(server)
	case cfg.Addr == "" && cfg.Host == nil: // nothing that the user asked for depends on it
		f.Logger.Warn("delaycast status will not see this node: " + err.Error())
	default:
		shutDown()
		return nil, BlameAddress(err, cfg)
	}
	return shutDown, nil
}

// TellPages tells a spectator's pages that the command is about to end with err. ctx ends if it was interrupted.
func (f *NodeFlags) TellPages(ctx context.Context, err error) {
	switch {
	case f.server == nil, ctx.Err() != nil:
	case err == nil:
		f.server.End(web.EndedWhole)
	case ExitStatus(err) == ExitIncomplete:
		f.server.End(web.EndedIncomplete)
	}
}

// BlameAddress adds to an error from serving pages the flag whose address it speaks of.
func BlameAddress(err error, cfg web.Config) error {
	switch {
	case cfg.PublicAddr != "" && strings.Contains(err.Error(), strconv.Quote(cfg.PublicAddr)):
		return WithFlag(err, "--public-http")
	case cfg.Addr != "" && strings.Contains(err.Error(), strconv.Quote(cfg.Addr)):
		return WithFlag(err, "--http")
	}
	return err
}

func (a *App) announcePages(server *web.Server) {
	p := server.Process()
	if p.URL != "" {
		url := p.URL
		if a.Console.Attended() { // a log must not hold the link that signs in
			url = server.SignInURL()
		}
		a.Console.Event("page", map[string]string{"url": p.URL}, "This node's page: %s", url)
	}
	if p.PublicURL != "" {
		a.Console.Event("public_page", map[string]string{"url": p.PublicURL},
			"The public page, which hands out the watch tickets of published matches for good: %s", p.PublicURL)
	}
}
