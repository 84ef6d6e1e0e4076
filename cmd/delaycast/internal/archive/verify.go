package archive

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

type verifyFlags struct {
	ticket string
	report bool
}

// VerifyCommand returns "delaycast verify".
func VerifyCommand(a *cli.App) *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify ARCHIVE",
		Short: "Check an archive's signatures, keys and completeness",
		Long: `Verify checks every byte of a .dcast file, offline. It exits with status 0 if the
round is whole, 3 if it is incomplete, and 1 if the file is damaged.

Anyone can be the host of an archive of their own making. --ticket proves that this
one comes from the host that issued your ticket.`,
		Example: `  delaycast verify alice-1.dcast
  delaycast verify alice-1.dcast --ticket watch.ticket --report`,
		Args: cli.Arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error { return verify(a, args[0], f) },
	}
	cmd.Flags().Var(cli.Text(&f.ticket), "ticket", "a `TICKET` of the match, or its file, to pin the host")
	cmd.Flags().BoolVar(&f.report, "report", false, "show who recorded, who diverged, outages, resends and when keys were released")
	return cmd
}

func verify(a *cli.App, path string, f verifyFlags) error {
	var ticket node.Ticket
	pinned := f.ticket != ""
	if pinned {
		var err error
		if ticket, err = cli.ReadTicket(f.ticket, node.WatchTicket, node.RelayTicket, node.PlayerTicket, node.CasterTicket); err != nil {
			return cli.WithFlag(err, "--ticket")
		}
	}
	archive, err := node.OpenArchive(path)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	if pinned {
		if err := archive.CheckHost(ticket); err != nil {
			return err
		}
	}
	report, verdict := archive.Verify()
	if verdict != nil && !errors.Is(verdict, node.ErrIncomplete) {
		return verdict
	}
	lines := describeArchive(report, verdict == nil, pinned)
	if f.report {
		for _, play := range report.Plays {
			lines = append(lines, describePlay(play)...)
		}
	}
	if err := a.Console.Result(struct {
		node.Report
		Whole      bool `json:"whole"`
		HostPinned bool `json:"host_pinned"`
	}{report, verdict == nil, pinned}, lines...); err != nil {
		return err
	}
	return verdict
}

func describeArchive(r node.Report, whole, pinned bool) []string {
	state, trust := "whole", "not checked: pin it with --ticket"
	if !whole {
		state = "incomplete: " + r.Problem
	}
	if pinned {
		trust = "the ticket's"
	}
	lines := []string{fmt.Sprintf("Round %d of match %s is %s", r.Round, r.Match, state)}
	for _, play := range r.Plays {
		line := fmt.Sprintf("  seat     %s, %s of play", play.Seat, units.Seconds(play.Seconds))
		if play.Diverged != "" {
			line += ", diverged"
		}
		lines = append(lines, line)
	}
	if len(r.Details) > 0 {
		lines = append(lines, "  details  "+cli.DescribeDetails(r.Details))
	}
	return append(lines,
		"  delay    "+units.Seconds(r.DelaySeconds),
		"  content  "+units.Count(r.Bytes, "byte"),
		"  sha256   "+r.SHA256,
		fmt.Sprintf("  host     %s (%s)", r.Host, trust))
}

func describePlay(p node.PlayReport) []string {
	const stamp = time.DateTime + ".000 MST"
	lines := []string{
		"",
		"Recorded by " + p.Seat,
		"  key      " + p.SeatKey,
		"  play     " + p.Play,
		"  started  " + p.Started.UTC().Format(stamp) + ", by the player's clock",
		"  blocks   " + p.Blocks,
	}
	if p.Diverged != "" {
		lines = append(lines, "  diverged "+p.Diverged)
	}
	lines = append(lines, "As the host saw it")
	for _, event := range p.Events {
		lines = append(lines, fmt.Sprintf("  %s  %s", event.Time.UTC().Format(stamp), event.Text))
	}
	return lines
}
