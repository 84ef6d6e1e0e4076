package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/autohost"
	"github.com/delaycast/delaycast/node/web/internal/bound"
	"github.com/delaycast/delaycast/node/web/internal/replaycache"
)

// Config describes a [Server]. Only Status is needed.
type Config struct {
	// Dir is the node's state folder; [node.DefaultDir] if empty.
	Dir string
	// Status is the node's Status method. It is called from any goroutine.
	Status func() node.Status
	// Host adds the dashboard and the administration of matches.
	Host *node.Host
	// Spectator adds its chat.
	Spectator *node.Spectator
	// Autohost adds the route that tells a player's node of a game to record.
	Autohost *autohost.Recorder

	// Addr is where to serve the node's page, as HOST:PORT. Without a HOST it is
	// on loopback.
	Addr string
	// Front, if set, answers at Addr for "/" and every other path that the server
	// has no use for. It needs no secret. The node's own page stays at "/node".
	Front http.Handler

	// PublicAddr is where a Host serves what a spectator may know. Without a HOST
	// it is on every interface. It publishes watch tickets, which cannot be withdrawn: those
	// of the matches with [node.Settings.Public], and of those that are chosen below.
	PublicAddr string
	// PublicMatch and PublicTournament name one to list for as long as this server runs.
	PublicMatch, PublicTournament string
	// PublicPrefix, if set, does so for every match or tournament whose name starts with it.
	PublicPrefix string
}

// A Server answers for one running node.
type Server struct {
	card  card
	entry *entry
	// visit signs a browser in, for as long as the server runs.
	visit string
	// viewing is set on a spectator or a caster, and replays on a host.
	viewing *viewing
	replays *replaycache.Cache

	stop    context.CancelFunc
	serving sync.WaitGroup
}

// Serve starts a server, which [Running] finds until it is closed or its process
// ends. An address that cannot be read is [node.ErrInvalid].
func Serve(cfg Config) (*Server, error) {
	switch {
	case cfg.Status == nil:
		return nil, errors.New("there is no status to serve: set Config.Status")
	case cfg.PublicAddr != "" && cfg.Host == nil:
		return nil, errors.New("only a host has a public page: set Config.Host")
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{stop: stop, card: card{Version: cardVersion, PID: os.Getpid(), Started: time.Now(), Secret: rand.Text()}}
	if err := s.start(ctx, cfg); err != nil {
		stop()
		s.serving.Wait()
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, cfg Config) (err error) {
	if cfg.Dir, err = stateFolder(cfg.Dir); err != nil {
		return err
	}
	s.card.Role, s.card.Autohost = cfg.Status().Role, cfg.Autohost != nil
	publisher := newPublisher(cfg)
	if s.replays = publisher.replays; cfg.Spectator != nil {
		s.viewing = &viewing{spectator: cfg.Spectator, status: cfg.Status, over: make(chan struct{})}
	}
	routes := nodeRoutes(cfg, s.card.Role, publisher, s.viewing)
	if cfg.Addr != "" {
		if err := s.servePage(ctx, cfg, routes); err != nil {
			return err
		}
	}
	if cfg.PublicAddr != "" {
		listener, url, err := listen(cfg.PublicAddr, "")
		if err != nil {
			return err
		}
		s.card.PublicURL = url
		server := newHTTPServer(publicRoutes(publisher), publicSilence)
		server.WriteTimeout = transferTime
		server.SetKeepAlivesEnabled(false)
		s.run(ctx, server, bound.Listener(listener, publicConnections, publicConnectionsEach))
	}
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return fmt.Errorf("opening a loopback port: %w", err)
	}
	s.card.Addr = listener.Addr().String()
	s.run(ctx, newHTTPServer(&guard{routes: routes, secrets: map[string]right{s.card.Secret: owner}, least: owner}, transferTime), listener)
	s.entry, err = register(runFolder(cfg.Dir), s.card)
	return err
}

func (s *Server) servePage(ctx context.Context, cfg Config, routes *http.ServeMux) error {
	secrets, err := lastingSecrets(cfg.Dir, s.card.Role)
	if err != nil {
		return err
	}
	listener, url, err := listen(cfg.Addr, loopback)
	if err != nil {
		return err
	}
	s.card.URL, s.visit = url, rand.Text()
	secrets[s.visit] = admin
	for secret, grants := range secrets {
		if grants == overlay && s.viewing != nil {
			s.viewing.overlaySecret = secret
		}
	}
	name, _, _ := splitAddr(cfg.Addr) // listen has read it
	s.run(ctx, newHTTPServer(&guard{routes: routes, secrets: secrets, name: name}, pageSilence), bound.Listener(listener, pageConnections, pageConnectionsEach))
	return nil
}

func newHTTPServer(handler http.Handler, silence time.Duration) *http.Server {
	return &http.Server{
		Handler:        handler,
		ReadTimeout:    silence, // for a request's head and body, and between two requests
		MaxHeaderBytes: maxHeader,
		ErrorLog:       slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
}

// run serves until ctx ends, which also ends every request.
func (s *Server) run(ctx context.Context, server *http.Server, listener net.Listener) {
	server.BaseContext = func(net.Listener) context.Context { return ctx }
	s.serving.Go(func() { _ = server.Serve(listener) }) // if it stops early, Running reports a node that does not answer
	s.serving.Go(func() {
		<-ctx.Done()
		_ = server.Close()
	})
}

// Process returns the server's node as [Running] finds it, without its status.
func (s *Server) Process() Process { return s.card.process() }

// SignInURL returns a link that opens the node's page and signs the browser in, or
// "" without [Config.Addr]. It is a secret until the server is closed: show it to
// the user, and never log it.
func (s *Server) SignInURL() string {
	if s.card.URL == "" {
		return ""
	}
	return s.card.URL + "#secret=" + s.visit
}

// End tells a spectator's open pages how its watching has ended, which they go on showing
// once the server is closed. Without it, that is [EndedEarly].
func (s *Server) End(how Ending) {
	if s.viewing != nil {
		s.viewing.end(how, s.stop)
	}
}

// Close stops the server and removes its files, but for the secrets that last.
func (s *Server) Close() error {
	err := s.entry.remove()
	s.End(EndedEarly)
	s.stop()
	s.serving.Wait()
	if s.replays != nil {
		s.replays.Clear()
	}
	return err
}
