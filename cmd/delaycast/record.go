package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/units"
	"github.com/delaycast/delaycast/node"
)

type recordFlags struct {
	nodeFlags
	path   string
	follow node.FollowConfig
	noWait bool
}

func (a *app) recordCommand() *cobra.Command {
	var f recordFlags
	cmd := &cobra.Command{
		Use:   "record [TICKET] {- | --follow FILE}",
		Short: "Record a play from standard input or a growing file",
		Long: `Record sends a game to its match, whether or not the host can be reached just now.
It says when the host has the whole play and it is safe to quit, and stays until
its last key is out.

With -, the play opens at the first byte of standard input and ends with it; Ctrl-C
before that marks the play incomplete. With --follow, Ctrl-C or --idle ends the
play whole, and after a crash the same command resumes it.

` + ticketHelp,
		Example: `  game --replay-to-stdout | delaycast record alice.ticket -
  delaycast record alice.ticket --follow replays/current.rep --idle 30s
  delaycast record alice.ticket - </dev/null      # only send what is still owed`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ticket, err := f.ticket(args)
			if err != nil {
				return err
			}
			return a.record(cmd.Context(), ticket, &f)
		},
	}
	flags := cmd.Flags()
	flags.Var((*textFlag)(&f.path), "follow", "a `FILE` that the game is writing, or is about to")
	flags.Var((*durationFlag)(&f.follow.Idle), "idle", "end the play when the file has not grown for this long")
	flags.BoolVar(&f.noWait, "no-wait", false, "exit as soon as the host has the whole play")
	f.add(cmd)
	return cmd
}

// ticket makes sure that there is one source, and reads the other argument.
func (f *recordFlags) ticket(args []string) (node.Ticket, error) {
	stdin := slices.Contains(args, "-")
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "-" })
	var err error
	switch {
	case !stdin && f.path == "":
		err = usage("there is nothing to record: add - for standard input, or --follow FILE")
	case stdin && f.path != "":
		err = usage("a play has one source: give either - or --follow")
	case stdin && f.follow.Idle != 0:
		err = usage("--idle goes with --follow: standard input ends the play when it is closed")
	default:
		err = refuseSplitTicket(args)
	}
	if err != nil {
		return node.Ticket{}, err
	}
	ticket, _, err := ticketFrom(args)
	return ticket, err
}

func (a *app) record(ctx context.Context, ticket node.Ticket, f *recordFlags) error {
	if err := f.complete(a); err != nil {
		return err
	}
	recording, stop := a.interrupts.next(ctx)
	defer stop()
	player, err := node.NewPlayer(ticket, f.Config)
	if err != nil {
		return f.blame(err)
	}
	defer a.attend(player, f.Config)()
	stopShowing := a.console.Follow(progressTick, func() { a.showPlayer(player.Status(), "Waiting for the game") })

	source := "standard input"
	if f.path != "" {
		source = f.path
	} else if console.IsTerminal(os.Stdin) {
		source = "the keyboard, until Ctrl-D"
	}
	a.console.Event("ready", map[string]any{"match": ticket.Match(), "seat": ticket.Seat(), "delay_seconds": ticket.Delay().Seconds()},
		"Recording %s in match %s from %s. Spectators are %s behind.", ticket.Seat(), ticket.Match(), source, units.Duration(ticket.Delay()))
	if f.path != "" {
		err = withFlag(player.Follow(recording, f.path, f.follow), "--follow")
	} else {
		err = a.recordInput(recording, player)
	}
	stop()
	stopShowing()
	if err != nil && (errors.Is(err, node.ErrInvalid) || len(rounds(player.Status())) == 0) {
		return err
	}
	return a.deliver(ctx, player, f, err)
}

var errInterrupted = errors.New("the recorder was interrupted before its input ended")

func (a *app) recordInput(ctx context.Context, player *node.Player) error {
	input := bufio.NewReaderSize(os.Stdin, 64<<10)
	err := unlessInterrupted(ctx, func() error {
		_, err := input.Peek(1)
		return err
	})
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, context.Canceled):
		a.console.Event("empty", nil, "No input came, so nothing was recorded.")
		return nil
	case err != nil:
		return fmt.Errorf("cannot read standard input: %w; pipe the game into it", cause(err))
	}
	recorder, err := player.Record(node.PlayConfig{})
	if err != nil {
		return err
	}
	err = unlessInterrupted(ctx, func() error {
		_, err := recorder.ReadFrom(input)
		return err
	})
	if interruptedToo(ctx) {
		err = errInterrupted
	}
	if err == nil {
		return recorder.Close()
	}
	if closing := recorder.CloseWithError(err); closing != nil && !errors.Is(closing, node.ErrIncomplete) {
		return closing
	}
	return failure(exitIncomplete, "the play is incomplete: %w; spectators get what was recorded until then", err)
}
