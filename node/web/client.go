package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
)

const maxAnswer = 64 << 20

// A Process is one running node.
type Process struct {
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	// Status is nil if the node did not answer, and Problem then says why.
	Status  *node.Status `json:"status,omitempty"`
	Problem string       `json:"problem,omitempty"`
}

// Running asks every node that serves on a state folder, [node.DefaultDir] if dir
// is empty, for its status. It returns them oldest first, and removes the files of
// any that were killed.
func Running(ctx context.Context, dir string) ([]Process, error) {
	folder, err := runFolder(dir)
	if err != nil {
		return nil, err
	}
	paths, err := sweep(folder)
	if err != nil {
		return nil, err
	}
	processes := make([]Process, len(paths))
	var asking sync.WaitGroup
	found := 0
	for _, path := range paths {
		c, err := readCard(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // it is starting or stopping
		}
		p := &processes[found]
		found++
		*p = Process{PID: c.PID, Started: c.Started}
		asking.Go(func() {
			if err == nil {
				p.Status, err = c.status(ctx)
			}
			if err != nil {
				p.Problem = err.Error()
			}
		})
	}
	asking.Wait()
	processes = processes[:found]
	slices.SortFunc(processes, func(a, b Process) int { return a.Started.Compare(b.Started) })
	return processes, ctx.Err()
}

func (c card) status(ctx context.Context) (*node.Status, error) {
	var status node.Status
	if err := c.get(ctx, statusPath, &status); err != nil {
		return nil, err
	}
	return &status, nil
}

// get keeps the secret on this machine: it uses a bare transport, which knows no
// proxy and follows no redirect, and only towards loopback.
func (c card) get(ctx context.Context, path string, answer any) error {
	addr, err := netip.ParseAddrPort(c.Addr)
	if err != nil || !addr.Addr().IsLoopback() {
		return errors.New("its address is not a loopback port: restart the node")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr.String()+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.Secret)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer in %v: it may be suspended", patience)
	}
	if err != nil {
		return fmt.Errorf("it cannot be reached (%w): ask on the machine or in the container where it runs", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %s", response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(answer); err != nil {
		return fmt.Errorf("its answer cannot be read: %w", err)
	}
	return nil
}
