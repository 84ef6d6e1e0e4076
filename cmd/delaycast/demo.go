package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [FILE]",
		Short: "Run a whole match on this machine, with no set-up",
		Long: `Demo runs a host, two players and four spectators over loopback. The players play a
small game, and one of them loses its link for a while. At the end it checks what
each spectator got, and prints the measured delay. It leaves nothing behind.

With FILE, one player sends that file instead.`,
		Example: `  delaycast demo
  delaycast demo last-night.replay`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.demo(cmd.Context(), args) },
	}
}

func (a *app) demo(ctx context.Context, args []string) error {
	script := demo.Pong()
	if len(args) == 1 {
		// Looking first keeps a named pipe from blocking the open.
		info, err := os.Stat(args[0])
		if err == nil && !info.Mode().IsRegular() {
			return usage("%s is not an ordinary file: name one, or none for the built-in game", args[0])
		}
		var file *os.File
		if err == nil {
			file, err = os.Open(args[0])
		}
		if err != nil {
			return usage("cannot read %s: %w; name a file, or none for the built-in game", args[0], cause(err))
		}
		defer func() { _ = file.Close() }()
		script = demo.File(file, info.Size())
	}
	ctx, stop := a.interrupts.next(ctx)
	defer stop()
	result, err := script.Run(ctx, a.console)
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("the demo was interrupted")
	case err != nil:
		return fmt.Errorf("the demo failed: %w", err)
	}
	if err := a.console.Result(result, result.Lines()...); err != nil {
		return err
	}
	return result.Verdict()
}
