package admin

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/replays"
)

// SettingsFlags are the settings of a new match or tournament.
type SettingsFlags struct {
	node.Settings
	players, casters string
}

// Add gives a command the flags.
func (f *SettingsFlags) Add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(namesFlag(&f.players), "players", "the seats, as in alice,bob")
	flags.Var(cli.Text(&f.Title), "title", "the `TEXT` that the audience sees in place of the name")
	flags.Var(cli.Value(&f.BestOf, "N", "", ParseBestOf), "best-of", "how many games a match has at most")
	flags.Var(cli.Duration(&f.Delay), "delay", "how far behind spectators are, 1s to 6h (default 3m)")
	flags.Var(cli.Duration(&f.Lead), "lead", "how long before its key a block is spread (default half the delay, up to 30s)")
	flags.Var(cli.Duration(&f.Interval), "interval", "the most time in one block, 100ms to 10s (default 1s)")
	flags.Var(cli.Duration(&f.Grace), "grace", "how long a vanished player is waited for (default 2m)")
	flags.BoolVar(&f.SameGame, "same-game", false, "all seats record one game; spectators get the copy that most agree on")
	flags.Var(cli.Value(&f.Game, gameNames(), "", replays.Parse), "game", "the game that is played (default raw: opaque bytes)")
	flags.BoolVar(&f.HoldPauses, "hold-pauses", true, "paused time does not count towards the delay; with =false, a long pause shows the present")
	flags.Var(namesFlag(&f.casters), "casters", "who gets a ticket with a shorter delay, as in carol")
	flags.Var(cli.Duration(&f.CasterDelay), "caster-delay", "how far behind casters are (default half the delay, up to 30s)")
	flags.BoolVar(&f.Shield, "shield", false, "players talk to the host and its relays only")
	flags.BoolVar(&f.Direct, "direct", false, "players may connect straight to spectators, who then learn their addresses")
	flags.BoolVar(&f.Public, "public", false, "list the match and its watch ticket on the host's public page, for good")
	flags.StringArrayVar(&f.Assets, "asset", nil, "a `FILE` that spectators need, such as a map or a mod, up to 2 GiB; repeatable")
}

// Check adds one setting at a time, to learn which flag is at fault.
func (f *SettingsFlags) Check(cmd *cobra.Command, match string) error {
	var s node.Settings
	for _, step := range []struct {
		flag string
		add  func()
	}{
		{"players", func() { s.Players = node.ReadNames(f.players) }},
		{"title", func() { s.Title = f.Title }},
		{"best-of", func() { s.BestOf = f.BestOf }},
		{"delay", func() { s.Delay = f.Delay }},
		{"interval", func() { s.Interval = f.Interval }},
		{"lead", func() { s.Lead = f.Lead }},
		{"grace", func() { s.Grace = f.Grace }},
		{"same-game", func() { s.SameGame = f.SameGame }},
		{"game", func() { s.Game = f.Game }},
		{"hold-pauses", func() { s.HoldPauses = f.HoldPauses }},
		{"casters", func() { s.Casters = node.ReadNames(f.casters) }},
		{"caster-delay", func() { s.CasterDelay = f.CasterDelay }},
		{"shield", func() { s.Shield = f.Shield }},
		{"direct", func() { s.Direct = f.Direct }},
		{"public", func() { s.Public = f.Public }},
		{"asset", func() { s.Assets = f.Assets }},
	} {
		if !cmd.Flags().Changed(step.flag) {
			continue
		}
		if match == "" {
			return cli.Usage("--%s is a setting of one match: name it with --match, or a tournament with --tournament", step.flag)
		}
		step.add()
		if err := s.Check(match); err != nil {
			return cli.WithFlag(err, "--"+step.flag)
		}
	}
	return nil
}

// Open has the host on dir create a match or a tournament. If the name is in use, it does as ifExists says.
func (f *SettingsFlags) Open(ctx context.Context, cmd *cobra.Command, dir string, noun Noun, name, ifExists string) (issued Tickets, _ error) {
	request, err := f.request(cmd)
	if err != nil {
		return issued, err
	}
	request[string(noun)], request["if_exists"] = name, ifExists
	err = Call(ctx, dir, noun.Route("new"), request, &issued)
	if errors.Is(err, node.ErrInvalid) && strings.HasSuffix(err.Error(), "name its players") {
		err = cli.WithFlag(err, "--players")
	}
	return issued, err
}

// request is the settings for a host, whose working folder is not this command's.
func (f *SettingsFlags) request(cmd *cobra.Command) (map[string]any, error) {
	var assets []string
	for _, path := range f.Assets {
		full, err := filepath.Abs(path)
		if err != nil {
			return nil, fmt.Errorf("cannot tell where %s is: %w; give its full path (--asset)", path, err)
		}
		assets = append(assets, full)
	}
	request := map[string]any{
		"players": f.players, "casters": f.casters, "game": f.Game, "assets": assets,
		"tournament": f.Tournament, "title": f.Title, "best_of": f.BestOf,
		"delay_seconds": f.Delay.Seconds(), "caster_delay_seconds": f.CasterDelay.Seconds(),
		"lead_seconds": f.Lead.Seconds(), "interval_seconds": f.Interval.Seconds(), "grace_seconds": f.Grace.Seconds(),
	}
	for flag, on := range map[string]bool{"same-game": f.SameGame, "hold-pauses": f.HoldPauses, "shield": f.Shield, "direct": f.Direct, "public": f.Public} {
		if cmd.Flags().Changed(flag) {
			request[strings.ReplaceAll(flag, "-", "_")] = on
		}
	}
	return request, nil
}

// namesFlag keeps its list as it was typed, since only the host knows whether that names
// seats which exist. pflag's own lists read quotes as CSV does, and a name may hold one.
func namesFlag(list *string) pflag.Value {
	return cli.Value(list, "NAMES", "", func(text string) (string, error) {
		if len(node.ReadNames(text)) == 0 {
			return "", errors.New("it holds no name: write them as alice,bob")
		}
		if *list != "" {
			text = *list + "," + text
		}
		return text, nil
	})
}

// ParseBestOf reads "3" or "bo3".
func ParseBestOf(text string) (int, error) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "bo"), 10, 16)
	if err != nil || n == 0 {
		return 0, errors.New("give a number of games, such as 3")
	}
	return int(n), nil
}

// gameNames returns the choices of --game.
func gameNames() string {
	var names []string
	for _, about := range replays.Abouts() {
		names = append(names, about.Name)
	}
	return strings.Join(names, "|")
}
