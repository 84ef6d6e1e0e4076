package cli

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// Group refuses to run without one of its commands, so that a script notices.
func Group(name, short string, commands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, c := range commands {
		names = append(names, c.Name())
	}
	cmd := &cobra.Command{
		Use: name, Short: short, DisableFlagsInUseLine: true, Args: cobra.ArbitraryArgs,
		// A mistyped command is the thing to report, and not its flags.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return Usage("%s has no command %q: choose one of %s", cmd.CommandPath(), args[0], strings.Join(names, ", "))
			}
			return Usage("%s needs a command: choose one of %s", cmd.CommandPath(), strings.Join(names, ", "))
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// Action is a command that takes exactly the arguments in its form.
func Action(form, short, long string, run func(ctx context.Context, args []string) error) *cobra.Command {
	count := len(strings.Fields(form)) - 1
	return &cobra.Command{
		Use: form, Short: short, Long: long,
		Args: func(cmd *cobra.Command, args []string) error {
			path := strings.TrimPrefix(cmd.Parent().CommandPath(), cmd.Root().Name()+" ")
			// JSON would turn such a name into another.
			if slices.ContainsFunc(args, func(arg string) bool { return arg == "" || !utf8.ValidString(arg) }) {
				return Usage("a name is empty or not UTF-8: the form is delaycast %s %s", path, form)
			}
			return Arguments(count, count)(&cobra.Command{Use: path + " " + form}, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) },
	}
}

// Arguments accepts from least to most arguments, and otherwise shows the command's form.
func Arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return Usage("an argument is missing: the form is delaycast %s", cmd.Use)
		case len(args) > most:
			return Usage("%q is one argument too many: the form is delaycast %s, with quotes around anything that holds a space", args[most], cmd.Use)
		}
		return nil
	}
}
