package completion

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
)

// suggestions are by a flag's name, or else by the word for its value in the help.
var suggestions = map[string][]string{
	"delay": {"30s", "1m", "3m", "5m", "10m"}, "interval": {"100ms", "250ms", "1s"}, "speed": {"0.5", "2", "4", "16"},
	"rate": {"5k", "20k", "100k"}, "DURATION": {"10s", "30s", "1m", "2m"}, "RATE": {"500k", "2MB/s", "8Mbit", "50Mbit"},
	"MULTIADDR":   {"/ip4/0.0.0.0/udp/7347/quic-v1", "/ip4/0.0.0.0/tcp/7347", "/ip6/::/udp/7347/quic-v1", "/ip6/::/tcp/7347"},
	"announce":    {"/dns4/", "/ip4/", "/ip6/"},
	"game-listen": {"127.0.0.1:8452", "127.0.0.1:15000"},
}

// Add derives what a shell offers from each command's help, so that the two
// cannot drift apart. It never touches the network.
func Add(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() != "bool" {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, completeFlag(flag)) // a command's own stays
		}
	})
	if cmd.ValidArgsFunction == nil && !cmd.HasSubCommands() {
		cmd.ValidArgsFunction = completeArgument
	}
	for _, sub := range cmd.Commands() {
		Add(sub)
	}
}

func completeFlag(flag *pflag.Flag) cobra.CompletionFunc {
	const words = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	switch value, _ := pflag.UnquoteUsage(flag); {
	case flag.Name == "match":
		return completeMatch
	case flag.Name == "ticket":
		return withEnding("ticket")
	case flag.Name == "announce":
		return cobra.FixedCompletions(suggestions[flag.Name], words|cobra.ShellCompDirectiveNoSpace)
	case value == "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case value == "FILE", value == "PATH", value == "PROGRAM":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case strings.Contains(value, "|"):
		isPlaceholder := func(word string) bool { return word == strings.ToUpper(word) }
		return cobra.FixedCompletions(slices.DeleteFunc(strings.Split(value, "|"), isPlaceholder), words)
	case suggestions[flag.Name] != nil:
		return cobra.FixedCompletions(suggestions[flag.Name], words)
	default:
		return cobra.FixedCompletions(suggestions[value], words)
	}
}

func withEnding(ending string) cobra.CompletionFunc {
	return cobra.FixedCompletions([]string{ending}, cobra.ShellCompDirectiveFilterFileExt)
}

func completeArgument(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if takesPath(cmd) {
		return nil, cobra.ShellCompDirectiveDefault
	}
	given := len(args)
	if given > 0 && args[0] == "-" {
		given--
	}
	if form := strings.Fields(cmd.Use); given+1 < len(form) {
		switch strings.Trim(form[given+1], "[].") {
		case "TICKET":
			return withEnding("ticket")(cmd, args, typed)
		case "ARCHIVE":
			return withEnding("dcast")(cmd, args, typed)
		case "FILE":
			return nil, cobra.ShellCompDirectiveDefault
		case "NAME":
			return completeMatch(cmd, args, typed)
		case "SEAT":
			if given > 0 && cmd.Name() != "add" {
				return completeSeat(cmd, args[0])
			}
		}
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

// takesPath reports whether a flag has been given whose path may be left out. The word after one is parsed as an argument.
func takesPath(cmd *cobra.Command) (found bool) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		value, _ := pflag.UnquoteUsage(flag)
		found = found || value == "PATH" && flag.NoOptDefVal != ""
	})
	return found
}

func completeMatch(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return slices.Sorted(maps.Keys(namesIn(matchesDir(cmd), ""))), cobra.ShellCompDirectiveNoFileComp
}

func completeSeat(cmd *cobra.Command, match string) (seats []string, _ cobra.ShellCompDirective) {
	if dir, ok := namesIn(matchesDir(cmd), "")[match]; ok {
		for _, kind := range []string{"players", "casters"} {
			seats = append(seats, slices.Sorted(maps.Keys(namesIn(filepath.Join(dir, kind), ".ticket")))...)
		}
	}
	return seats, cobra.ShellCompDirectiveNoFileComp
}

func matchesDir(cmd *cobra.Command) string {
	var dir string
	if flag := cmd.Flag("dir"); flag != nil {
		dir = flag.Value.String()
	}
	dir, _ = cli.StateDir(dir) // at worst nothing is found
	return filepath.Join(dir, "matches")
}

// namesIn returns the paths in one of a host's folders, by the names that they stand for.
func namesIn(dir, ending string) map[string]string {
	paths := map[string]string{}
	entries, _ := os.ReadDir(dir) // without the folder there are none
	for _, entry := range entries {
		file, ok := strings.CutSuffix(entry.Name(), ending)
		if name, err := url.PathUnescape(file); ok && err == nil && !strings.HasPrefix(file, ".") {
			paths[name] = filepath.Join(dir, entry.Name())
		}
	}
	return paths
}
