package record

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/autohost"
	"github.com/delaycast/delaycast/node/web"
)

const joinTimeout = 10 * time.Second

func (c *command) autohostSource(ticket node.Ticket, game games.Game) (source, error) {
	joiner, ok := game.(games.Joiner)
	if !ok {
		return source{}, cli.Usage("the game of %s has no server to join: leave out --game-autohost", cli.EventOf(ticket))
	}
	recorder, err := autohost.Open(c.Dir, ticket, joiner, c.Logger)
	if err != nil {
		return source{}, cli.WithFlag(err, "--dir")
	}
	// The next recorder must be back in the games before their delay has passed.
	c.Web.Autohost, c.noWait = recorder, true
	return source{"each game that delaycast join names, until Ctrl-C", func(ctx context.Context, player *node.Player) error {
		defer recorder.Close()
		recorder.Run(ctx, games.SeatOf(player, c.game.Files.Details))
		return nil
	}}, nil
}

// JoinCommand returns "delaycast join".
func JoinCommand(a *cli.App) *cobra.Command {
	var dir, passwordFile string
	var order autohost.Order
	cmd := &cobra.Command{
		Use:   "join HOST:PORT --game-name NAME",
		Short: "Have a running recorder join one game's server",
		Long: `Join tells the record --game-autohost that runs on a state folder to record one game, as a
spectator of its server. It returns at once; what goes wrong later is in the recorder's log.
It exits with status 4 if no recorder answers, and may be repeated.`,
		Example: `  delaycast join 127.0.0.1:20001 --game-name delaycast --game-password-file - --game-version 2025.06.12 <pw.txt`,
		Args:    cli.Arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if order.Server = args[0]; order.Name == "" {
				return cli.Usage("joining needs the name of a spectator that the server admits: add --game-name NAME")
			}
			if order.Password, err = passwordFrom(passwordFile); err != nil {
				return err
			}
			return join(cmd.Context(), a, dir, order)
		},
	}
	addJoinFlags(cmd.Flags(), &order.Name, &passwordFile, &order.Version)
	cli.AddDirFlag(cmd.Flags(), &dir)
	return cmd
}

func join(ctx context.Context, a *cli.App, dir string, order autohost.Order) error {
	dir, err := cli.StateDir(dir)
	if err != nil {
		return err
	}
	recorder, err := web.FindAutohost(dir)
	if errors.Is(err, node.ErrUnreachable) {
		return cli.Failure(cli.ExitUnreachable, "no recorder is running on %s: start delaycast record --game-autohost there, or name its folder (--dir)", dir)
	} else if err != nil {
		return cli.WithFlag(err, "--dir")
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	var answer json.RawMessage
	if err := recorder.Call(ctx, "/api/join", order, &answer); err != nil {
		return fmt.Errorf("the recorder on %s: %w", dir, err)
	}
	return a.Console.Result(answer, "The recorder joins the game on "+order.Server+" once a player has.")
}
