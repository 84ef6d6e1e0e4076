// Package web lets a user's other programs ask a running node what it is doing.
//
// Each node answers HTTP on a loopback port of its own. Any local user can reach
// such a port, so every request must carry a secret that the node leaves in its
// state folder: whoever may read the folder may ask.
package web

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/delaycast/delaycast/node"
)

const (
	statusPath = "/api/status"
	// patience is how long either side waits for the other.
	patience = 3 * time.Second
)

// Config describes a [Server].
type Config struct {
	// Dir is the node's state folder; [node.DefaultDir] if empty.
	Dir string
	// Status is the node's Status method. It is called from any goroutine.
	Status func() node.Status
}

// A Server answers for one running node.
type Server struct {
	http  *http.Server
	entry *entry
	done  chan struct{}
}

// Serve starts a server, which [Running] finds until it is closed or its process ends.
func Serve(cfg Config) (*Server, error) {
	if cfg.Status == nil {
		return nil, errors.New("there is no status to serve: set Config.Status")
	}
	folder, err := runFolder(cfg.Dir)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("opening a loopback port: %w", err)
	}
	c := card{Version: cardVersion, PID: os.Getpid(), Started: time.Now(), Addr: listener.Addr().String(), Secret: rand.Text()}
	entry, err := register(folder, c)
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	s := &Server{entry: entry, done: make(chan struct{}), http: &http.Server{
		Handler:           guard(c.Secret, routes(cfg)),
		ReadHeaderTimeout: patience,
		IdleTimeout:       patience,
		MaxHeaderBytes:    8 << 10,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}}
	go func() {
		defer close(s.done)
		_ = s.http.Serve(listener) // if it stops early, Running reports a node that does not answer
	}()
	return s, nil
}

func routes(cfg Config) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+statusPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		_ = json.NewEncoder(w).Encode(cfg.Status()) // the asker has hung up
	})
	return mux
}

// guard stands before the router, so that no route can be added without it.
func guard(secret string, next http.Handler) http.Handler {
	want := []byte("Bearer " + secret)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this needs the node's secret: use delaycast status", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Close stops the server and removes its files.
func (s *Server) Close() error {
	err := errors.Join(s.entry.remove(), s.http.Close())
	<-s.done
	return err
}
