package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
)

// A Process is one running node.
type Process struct {
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	// URL is that of its page, and PublicURL that of a host's public page, if it
	// serves them.
	URL       string `json:"url,omitempty"`
	PublicURL string `json:"public_url,omitempty"`
	// Status is nil if the node did not answer, and Problem then says why.
	Status  *node.Status `json:"status,omitempty"`
	Problem string       `json:"problem,omitempty"`

	card card
}

// Running asks every node that serves on a state folder, [node.DefaultDir] if dir
// is empty, for its status. It returns them oldest first, and removes the files of
// any that were killed.
func Running(ctx context.Context, dir string) ([]Process, error) {
	processes, err := registered(dir)
	if err != nil {
		return nil, err
	}
	var asking sync.WaitGroup
	for i := range processes {
		if p := &processes[i]; p.Problem == "" {
			asking.Go(func() { p.askStatus(ctx) })
		}
	}
	asking.Wait()
	return processes, ctx.Err()
}

// FindHost returns the host that runs on a state folder, without asking for its
// status. If there is none, the error is [node.ErrUnreachable].
func FindHost(dir string) (Process, error) {
	return find(dir, "host", func(c card) bool { return c.Role == "host" })
}

// FindAutohost is [FindHost] for the node that has a [Config.Autohost].
func FindAutohost(dir string) (Process, error) {
	return find(dir, "recorder", func(c card) bool { return c.Autohost })
}

func find(dir, what string, wanted func(card) bool) (Process, error) {
	processes, err := registered(dir)
	if err != nil {
		return Process{}, err
	}
	for _, p := range processes {
		switch {
		case !wanted(p.card):
		case p.Problem != "":
			return Process{}, errors.New(p.Problem)
		default:
			return p, nil
		}
	}
	return Process{}, unreachable{fmt.Errorf("no %s is running", what)}
}

func registered(dir string) ([]Process, error) {
	dir, err := stateFolder(dir)
	if err != nil {
		return nil, err
	}
	paths, err := sweep(runFolder(dir))
	if err != nil {
		return nil, err
	}
	processes := []Process{}
	for _, path := range paths {
		c, err := readCard(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // it is starting or stopping
		}
		p := c.process()
		if err != nil {
			p.Problem = err.Error()
		}
		processes = append(processes, p)
	}
	slices.SortFunc(processes, func(a, b Process) int { return a.Started.Compare(b.Started) })
	return processes, nil
}

func (p *Process) askStatus(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	var status node.Status
	if err := p.Call(ctx, "/api/status", nil, &status); err != nil {
		p.Problem = err.Error()
		return
	}
	p.Status = &status
}

type unreachable struct{ error }

func (unreachable) Is(kind error) bool { return kind == node.ErrUnreachable }

// Call asks the node, with every right, at one of the routes in docs/http.md. It
// posts the request as JSON or, if that is nil, gets the route, and decodes the
// answer. A node that does not answer before ctx ends is [node.ErrUnreachable], and
// a request that is at fault is [node.ErrInvalid].
func (p Process) Call(ctx context.Context, route string, request, answer any) error {
	body, err := p.open(ctx, route, request)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if err := json.NewDecoder(io.LimitReader(body, maxAnswer)).Decode(answer); err != nil {
		return fmt.Errorf("its answer cannot be read: %w", err)
	}
	return nil
}

// Backup returns a host's [node.Host.Backup] as it is being written.
func (p Process) Backup(ctx context.Context) (io.ReadCloser, error) {
	return p.open(ctx, "/api/backup", nil)
}

func (p Process) open(ctx context.Context, route string, request any) (io.ReadCloser, error) {
	response, err := p.card.send(ctx, route, request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	r := refusal{Message: "it answered " + response.Status, status: response.StatusCode}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&r) // without words of its own, the status stands
	return nil, r
}

// send keeps the secret on this machine: it uses a bare transport, which knows no
// proxy and follows no redirect, and only towards loopback.
func (c card) send(ctx context.Context, route string, value any) (*http.Response, error) {
	addr, err := netip.ParseAddrPort(c.Addr)
	if err != nil || !addr.Addr().IsLoopback() {
		return nil, errors.New("its address is not a loopback port: restart the node")
	}
	method, body := http.MethodGet, []byte(nil)
	if value != nil {
		method = http.MethodPost
		if body, err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.Scheme, request.URL.Host, request.Host = "http", addr.String(), ""
	request.Header.Set("Authorization", "Bearer "+c.Secret)
	// The body waits until the node asks for it, so one that is suspended never gets an order that was given up.
	if value != nil {
		request.Header.Set("Expect", "100-continue")
	}
	response, err := (&http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: math.MaxInt64}).RoundTrip(request)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, unreachable{errors.New("it did not answer in time: it may be suspended")}
	case err != nil:
		return nil, unreachable{fmt.Errorf("it cannot be reached (%w): ask on the machine or in the container where it runs", err)}
	}
	return response, nil
}
