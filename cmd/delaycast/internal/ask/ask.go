package ask

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/replays"
)

// An asker finds out what to do for somebody who gave no arguments, as after a double click.
type asker struct {
	lines   *bufio.Scanner
	out     io.Writer
	console *console.Console
	ended   bool // there will be no more answers
}

func newAsker(in io.Reader, out io.Writer) *asker {
	return &asker{lines: bufio.NewScanner(in), out: out, console: console.New(out, out, false)}
}

// Run asks at the terminal, and returns the exit status of run with the arguments that follow from the answers.
func Run(run func(args []string) int) int {
	q := newAsker(os.Stdin, os.Stdout)
	args := q.command()
	if q.ended {
		return cli.ExitUsage
	}
	status := run(args)
	if runtime.GOOS == "windows" { // a window that was opened by a click closes with us
		q.ask("Press Enter to close", "")
	}
	return status
}

// command returns the arguments that do what a ticket is for.
func (q *asker) command() []string {
	q.say("delaycast shows a game a fixed time behind its players. Press Enter alone for its commands.")
	ticket, ok := q.ticket()
	if !ok {
		return []string{"--help"}
	}
	var args []string
	switch game := ticket.Game(); ticket.Kind() {
	case node.RelayTicket:
		args = []string{"relay"}
	case node.PlayerTicket:
		q.say("This ticket records %s in %s.", ticket.Seat(), cli.EventOf(ticket))
		args = append([]string{"record"}, q.flags(replays.About(game).Record)...)
	default:
		q.say("This ticket watches %s.", cli.EventOf(ticket))
		args = append([]string{"watch"}, q.flags(replays.About(game).Watch)...)
	}
	if !q.ended {
		q.say("Ctrl-C stops. Next time you can run: delaycast %s", quoteAll(append([]string{args[0], "TICKET"}, args[1:]...)))
	}
	return append(args, ticket.String())
}

// ticket asks until it has one. A ticket that mail has broken into lines is joined.
func (q *asker) ticket() (node.Ticket, bool) {
	for pasted, question := "", "Paste your ticket, or name its file"; ; {
		answer := q.ask(question, "")
		if answer == "" && pasted == "" || q.ended {
			return node.Ticket{}, false
		}
		ticket, err := cli.ReadTicket(typedPath(answer))
		switch {
		case err == nil:
			return ticket, true
		case answer != "" && node.LooksLikeTicket(answer) && !cli.Exists(typedPath(answer)):
			pasted = answer
		case pasted != "":
			pasted += answer
			if ticket, err = node.ParseTicket(pasted); err == nil {
				return ticket, true
			}
		}
		if question = "Paste its next line, or press Enter"; answer == "" || pasted == "" || !strings.Contains(err.Error(), "cut") {
			q.say("%s", cli.HideTickets(err.Error(), []string{answer}))
			pasted, question = "", "Paste your ticket, or name its file"
		}
	}
}

// flags asks for the value of each flag that has one.
func (q *asker) flags(needs []games.Need) (args []string) {
	for _, need := range needs {
		switch args = append(args, need.Flag); need.Value {
		case "":
		case "ADDR":
			args = append(args, q.insist(need.Question, need.Usual, cli.ParseAddr))
		default:
			args = append(args, typedPath(q.insist(need.Question, need.Usual, cli.ParseText)))
		}
	}
	return args
}

func (q *asker) insist(question, usual string, parse func(string) (string, error)) string {
	for {
		answer := q.ask(question, usual)
		_, err := parse(answer)
		if err == nil || q.ended {
			return answer
		} else if answer != "" {
			q.say("That cannot be used: %v.", err)
		}
	}
}

func (q *asker) ask(question, usual string) string {
	if usual != "" {
		question += " [" + usual + "]"
	}
	_, _ = io.WriteString(q.out, question+": ")
	if q.ended = q.ended || !q.lines.Scan(); q.ended {
		q.say("")
	}
	return cmp.Or(strings.TrimSpace(q.lines.Text()), usual)
}

func (q *asker) say(format string, args ...any) {
	_ = q.console.Result(nil, fmt.Sprintf(format, args...)) // the next question finds a terminal that has gone
}

// typedPath does what a shell would for a path that is typed, or dragged into the window.
func typedPath(text string) string {
	if cli.Exists(text) {
		return text
	}
	if unquoted := strings.Trim(text, `"'`); unquoted != text || runtime.GOOS == "windows" {
		text = unquoted
	} else {
		text = strings.ReplaceAll(text, `\ `, " ")
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(text+"/", "~/") {
		return filepath.Join(home, text[1:])
	}
	return text
}

func quoteAll(args []string) string {
	for i, arg := range args {
		if strings.ContainsAny(arg, " '&();") {
			args[i] = `"` + arg + `"`
		}
	}
	return strings.Join(args, " ")
}
