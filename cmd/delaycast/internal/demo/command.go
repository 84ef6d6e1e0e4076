package demo

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node/web"
)

// Command returns "delaycast demo".
func Command(a *cli.App) *cobra.Command {
	var addr string
	cmd := &cobra.Command{
		Use:   "demo [FILE]",
		Short: "Run a small tournament on this machine, with no set-up",
		Long: `Demo runs a host, four players and four spectators over loopback, each with one ticket.
They play two semi-finals and a final of a small game, and one player loses its link for
a while. At the end it checks what each spectator got, and prints the measured delay.
The link that it prints makes your browser one more spectator. It leaves nothing behind.

With FILE, one player sends that file instead. With --http it shows the games in a
browser, live beside their delayed copies, again and again until it is interrupted.`,
		Example: `  delaycast demo
  delaycast demo --http 8080
  delaycast demo last-night.replay`,
		Args: cli.Arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if addr != "" {
				return runWithPage(cmd.Context(), a, addr, args)
			}
			return runOnce(cmd.Context(), a, args)
		},
	}
	cmd.Flags().Var(cli.Text(&addr), "http", "serve the demo's page at `ADDR`: a port on loopback, or HOST:PORT")
	return cmd
}

func runWithPage(ctx context.Context, a *cli.App, addr string, args []string) error {
	if len(args) > 0 {
		return cli.Usage("--http shows the built-in game: leave out the file")
	}
	ctx, stop := a.Interrupts.Next(ctx)
	defer stop()
	if err := Serve(ctx, a.Console, addr); ctx.Err() == nil {
		return cli.BlameAddress(err, web.Config{Addr: addr})
	}
	return nil
}

func runOnce(ctx context.Context, a *cli.App, args []string) error {
	chosen := pongScript()
	if len(args) == 1 {
		// Looking first keeps a named pipe from blocking the open.
		info, err := os.Stat(args[0])
		if err == nil && !info.Mode().IsRegular() {
			return cli.Usage("%s is not an ordinary file: name one, or none for the built-in game", args[0])
		}
		var file *os.File
		if err == nil {
			file, err = os.Open(args[0])
		}
		if err != nil {
			return cli.Usage("cannot read %s: %w; name a file, or none for the built-in game", args[0], disk.Cause(err))
		}
		defer func() { _ = file.Close() }()
		chosen = fileScript(file, info.Size())
	}
	ctx, stop := a.Interrupts.Next(ctx)
	defer stop()
	result, err := chosen.run(ctx, a.Console)
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("the demo was interrupted")
	case err != nil:
		return fmt.Errorf("the demo failed: %w", err)
	}
	if err := a.Console.Result(result, result.lines()...); err != nil {
		return err
	}
	return result.verdict()
}
