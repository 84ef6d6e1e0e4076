package main

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web"
)

// nodeFlags are those of every command that runs a node.
type nodeFlags struct {
	node.Config
	web web.Config
}

func (f *nodeFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	addDirFlag(cmd, &f.Dir)
	flags.StringArrayVar(&f.Listen, "listen", nil, "a `MULTIADDR` to listen on; repeatable (default QUIC and TCP everywhere)")
	flags.StringArrayVar(&f.Announce, "announce", nil, "a `MULTIADDR` for others to dial, if not the same; repeatable")
	flags.Var((*rateFlag)(&f.MaxUpload), "max-upload", "a cap on what it serves, such as 500k, 2MB/s or 8Mbit")
	flags.BoolVar(&f.MapPorts, "map-ports", false, "ask the router to forward a port, with UPnP or NAT-PMP")
	flags.Var((*textFlag)(&f.web.Addr), "http", "serve its page, /api/status and /metrics at `ADDR`: a port on loopback, or HOST:PORT")
	if cmd.Name() != "record" { // a player is not to be found
		flags.BoolVar(&f.LAN, "lan", false, "find peers on the local network, with mDNS")
	}
}

func addDirFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().Var((*textFlag)(dir), "dir", "the `DIR` that holds the state (default: in your data folder)")
}

func stateDir(dir string) (string, error) {
	if dir != "" {
		return dir, nil
	}
	dir, err := node.DefaultDir()
	return dir, withFlag(err, "--dir")
}

// complete fills in what no flag gave.
func (f *nodeFlags) complete(a *app) (err error) {
	f.Logger = a.console.Logger()
	f.Dir, err = stateDir(f.Dir)
	return err
}

// blame adds to an error from starting a node the flag whose value it speaks of.
func (f *nodeFlags) blame(err error) error {
	quoted := func(addr string) bool { return strings.Contains(err.Error(), strconv.Quote(addr)) }
	switch {
	case errors.Is(err, node.ErrUnreachable):
		return err
	case slices.ContainsFunc(f.Listen, quoted), strings.Contains(err.Error(), "cannot listen"):
		return withFlag(err, "--listen")
	case slices.ContainsFunc(f.Announce, quoted):
		return withFlag(err, "--announce")
	case strings.Contains(err.Error(), " "+f.Dir):
		return withFlag(err, "--dir")
	}
	return err
}

type runningNode interface {
	io.Closer
	Status() node.Status
}

// attend serves a node's pages, and lets other commands find it. The function that
// it returns shuts the node down, and so does an error.
func (a *app) attend(n runningNode, f *nodeFlags) (leave func(), err error) {
	cfg := f.web
	cfg.Dir, cfg.Status = f.Dir, n.Status
	cfg.Host, _ = n.(*node.Host)
	cfg.Spectator, _ = n.(*node.Spectator)
	server, err := web.Serve(cfg)
	leave = func() {
		a.interrupts.release()
		if server != nil {
			_ = server.Close() // what it leaves is swept up by the next node
		}
		if err := n.Close(); err != nil {
			f.Logger.Warn("the node did not shut down cleanly: " + err.Error())
		}
	}
	switch {
	case err == nil:
		a.announcePages(server)
	case cfg.Addr == "" && cfg.Host == nil: // nothing that the user asked for depends on it
		f.Logger.Warn("delaycast status will not see this node: " + err.Error())
	default:
		leave()
		return nil, blameAddress(err, cfg)
	}
	return leave, nil
}

func blameAddress(err error, cfg web.Config) error {
	switch {
	case cfg.PublicAddr != "" && strings.Contains(err.Error(), strconv.Quote(cfg.PublicAddr)):
		return withFlag(err, "--public-http")
	case cfg.Addr != "" && strings.Contains(err.Error(), strconv.Quote(cfg.Addr)):
		return withFlag(err, "--http")
	}
	return err
}

func (a *app) announcePages(server *web.Server) {
	p := server.Process()
	if p.URL != "" {
		url := p.URL
		if a.console.Attended() { // a log must not hold the link that signs in
			url = server.SignInURL()
		}
		a.console.Event("page", map[string]string{"url": p.URL}, "This node's page: %s", url)
	}
	if p.PublicURL != "" {
		a.console.Event("public_page", map[string]string{"url": p.PublicURL},
			"The public page, which hands out the watch tickets of published matches for good: %s", p.PublicURL)
	}
}
