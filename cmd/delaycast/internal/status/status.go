package status

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node/units"
	"github.com/delaycast/delaycast/node/web"
)

// Command returns "delaycast status".
func Command(a *cli.App) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what the running nodes are doing",
		Long: `Status asks every host, relay, record and watch command that runs on a state folder what it
is doing. It exits with status 4 if none answers.`,
		Example: `  delaycast status
  delaycast status --dir /srv/cup --json`,
		Args: cli.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), a, dir) },
	}
	cli.AddDirFlag(cmd.Flags(), &dir)
	return cmd
}

func run(ctx context.Context, a *cli.App, dir string) error {
	dir, err := cli.StateDir(dir)
	if err != nil {
		return err
	}
	processes, err := web.Running(ctx, dir)
	if err != nil {
		return fmt.Errorf("cannot look in %s: %w; name the folder of a node that you run (--dir)", dir, disk.Cause(err))
	}
	if len(processes) == 0 {
		return cli.Failure(cli.ExitUnreachable, "no node is running on %s: start one, or name its folder (--dir)", dir)
	}
	var lines []string
	answered := false
	for _, p := range processes {
		lines = append(append(lines, ""), describeProcess(p, time.Now())...)
		answered = answered || p.Status != nil
	}
	if err := a.Console.Result(map[string]any{"dir": dir, "nodes": processes}, lines[1:]...); err != nil || answered {
		return err
	}
	return cli.Failure(cli.ExitUnreachable, "no node on %s answered: try again", dir)
}

func describeAddrs(addrs []string) string {
	if len(addrs) == 0 {
		return "  at no address: it takes no calls"
	}
	return "  at " + strings.Join(addrs, ", ")
}

func describeProcess(p web.Process, now time.Time) []string {
	if p.Status == nil {
		return []string{fmt.Sprintf("process %d: %s", p.PID, p.Problem)}
	}
	t := p.Status.Traffic
	lines := []string{
		fmt.Sprintf("%s, process %d, up for %s", p.Status.Role, p.PID, units.Duration(max(0, now.Sub(p.Started)).Round(time.Second))),
		describeAddrs(p.Status.Addrs),
		"  " + units.Count(t.Neighbours, "neighbour"),
	}
	if p.URL != "" {
		lines = append(lines, "  page: "+p.URL)
	}
	if p.PublicURL != "" {
		lines = append(lines, "  public page: "+p.PublicURL)
	}
	// A spectator withholds these figures, which would be a preview.
	if t.BlocksReceived+t.BlocksSent > 0 {
		lines = append(lines, fmt.Sprintf("  received %s in %s, sent %s in %s",
			units.Size(t.BytesReceived), units.Count(t.BlocksReceived, "block"), units.Size(t.BytesSent), units.Count(t.BlocksSent, "block")))
	}
	if forged := t.ForgedBlocks + t.ForgedKeys; forged+t.ReplayedBlocks+t.Oversized+t.Malformed+t.Floods+t.Refused > 0 {
		lines = append(lines, fmt.Sprintf("  dropped: %d forged, %d replayed, %d oversized, %d malformed, %d floods, %d refused",
			forged, t.ReplayedBlocks, t.Oversized, t.Malformed, t.Floods, t.Refused))
	}
	const shownOffences = 3
	for _, o := range t.Offences[max(0, len(t.Offences)-shownOffences):] {
		lines = append(lines, fmt.Sprintf("    %s, from %s: %s", o.Time.Local().Format(time.TimeOnly), o.Peer, o.Reason))
	}
	for _, t := range p.Status.Tournaments {
		line := fmt.Sprintf("  tournament %s: %d watching", t.Name, t.Audience)
		if p.Status.Role == "player" {
			line = fmt.Sprintf("  tournament %s: the next game goes to %s", t.Name, cmp.Or(t.Next, "no match"))
		}
		if lines = append(lines, line); t.Problem != "" {
			lines = append(lines, "    problem: "+t.Problem)
		}
	}
	for _, match := range p.Status.Matches {
		for _, line := range cli.DescribeMatch(match, now) {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}
