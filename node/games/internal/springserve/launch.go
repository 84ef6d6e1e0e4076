package springserve

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

const startScript = `[game]
{
ishost=0;
hostip=%s;
hostport=%d;
myplayername=delaycast-viewer;
}
`

// An engine is a program that we started.
type engine struct {
	cancel func()
	exited chan struct{}
	err    error // valid once it has exited
}

// launch starts the engine with a script that leads it to socket. Its output is dropped,
// since it keeps all of that in its own infolog.txt.
func launch(ctx context.Context, cfg games.ServeConfig, socket springnet.Socket) (*engine, error) {
	address := *socket.LocalAddr().(*net.UDPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	// The engine changes its directory before it reads the script.
	script, err := filepath.Abs(filepath.Join(cfg.Dir, "spring-script.txt"))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(script), 0o700)
	}
	if err == nil {
		err = os.WriteFile(script, fmt.Appendf(nil, startScript, address.IP, address.Port), 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("writing the engine's start script: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, cfg.Launch, append(slices.Clip(cfg.Args), script)...)
	// An interrupt lets it save its settings; where there is none, it is killed after the delay.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 3 * time.Second
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, fmt.Errorf("starting the engine: %w", err)
	}
	cfg.Logger.Info("started the engine", "script", script)
	e := &engine{cancel: cancel, exited: make(chan struct{})}
	go func() {
		e.err = cmd.Wait()
		close(e.exited)
	}()
	return e, nil
}

func (e *engine) stop() {
	e.cancel()
	<-e.exited
}

func (e *engine) failure() error {
	if e.err == nil {
		return nil
	}
	return fmt.Errorf("the engine ended with %w; its infolog.txt may say why", e.err)
}
