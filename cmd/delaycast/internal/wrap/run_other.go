//go:build !windows

package wrap

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// run passes on the signals that are meant for the game: FAF's client ends it with one.
func run(game *exec.Cmd) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	if err := game.Start(); err != nil {
		return err
	}
	exited := make(chan error)
	go func() { exited <- game.Wait() }()
	for {
		select {
		case s := <-signals:
			_ = game.Process.Signal(s) // it may have just exited
		case err := <-exited:
			return err
		}
	}
}
