package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web"
)

const (
	// startTimeout is how long a host is waited for, which a script may have only
	// just started.
	startTimeout = 3 * time.Second
	// readTimeout bounds a request that only reads. One that changes something may
	// have gigabytes of assets to copy or to remove.
	readTimeout = 40 * time.Second
)

// A Noun is what a command is about. It starts its routes, and names it in requests.
type Noun string

// The nouns.
const (
	Match      Noun = "match"
	Tournament Noun = "tournament"
)

// Route returns one of the noun's routes.
func (n Noun) Route(what string) string { return "/api/" + string(n) + "/" + what }

// About returns the route that reads something of the one with a name.
func (n Noun) About(what, name string) string {
	return n.Route(what) + "?" + string(n) + "=" + url.QueryEscape(name)
}

// Titled is the noun at the start of a sentence.
func (n Noun) Titled() string { return strings.ToUpper(string(n[:1])) + string(n[1:]) }

// Find returns the host that runs on dir, and that folder's path.
func Find(ctx context.Context, dir string) (web.Process, string, error) {
	dir, err := cli.StateDir(dir)
	if err != nil {
		return web.Process{}, "", err
	}
	host, err := web.FindHost(dir)
	for start := time.Now(); errors.Is(err, node.ErrUnreachable) && time.Since(start) < startTimeout && ctx.Err() == nil; {
		time.Sleep(50 * time.Millisecond)
		host, err = web.FindHost(dir)
	}
	if errors.Is(err, node.ErrUnreachable) {
		err = cli.Failure(cli.ExitUnreachable, "no host is running on %s: start delaycast host there, or name its folder (--dir)", dir)
	} else if err != nil {
		err = fmt.Errorf("cannot ask a host on %s: %w; run this as the host's user, and name its folder (--dir)", dir, disk.Cause(err))
	}
	return host, dir, err
}

// Call calls one of the routes of the host that runs on dir.
func Call(ctx context.Context, dir, route string, request, answer any) error {
	host, dir, err := Find(ctx, dir)
	if err != nil {
		return err
	}
	if request == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readTimeout)
		defer cancel()
	}
	if err = host.Call(ctx, route, request, answer); errors.Is(err, node.ErrUnreachable) {
		return cli.Failure(cli.ExitUnreachable, "the host on %s: %w", dir, err)
	}
	return err
}

// PrintAnswer prints the host's answer: for a bot as it came, and for a person in words.
func PrintAnswer[Answer any](ctx context.Context, a *cli.App, dir, route string, request any, words func(Answer) []string) error {
	var raw json.RawMessage
	if err := Call(ctx, dir, route, request, &raw); err != nil {
		return err
	}
	var answer Answer
	if err := json.Unmarshal(raw, &answer); err != nil {
		return fmt.Errorf("the host's answer cannot be read (%w): ask with the delaycast that it runs", err)
	}
	return a.Console.Result(raw, words(answer)...)
}
