package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/node"
)

const (
	ticketVariable = "DELAYCAST_TICKET"
	maxTicketFile  = 64 << 10
	ticketHelp     = `TICKET is the ticket itself or a file that holds it. If it is left out,
$` + ticketVariable + ` is used. Other users of this machine can see a command's
arguments, so prefer the file or the variable.`
)

// ticketFrom reads the ticket of a command whose other arguments have been taken
// out. It also returns the argument, which may be the name of a file.
func ticketFrom(args []string) (node.Ticket, string, error) {
	source := os.Getenv(ticketVariable)
	switch {
	case len(args) == 1:
		source = args[0]
	case len(args) > 1:
		return node.Ticket{}, "", usage("there are %d arguments where one ticket belongs: put quotes around a ticket or path that holds spaces", len(args))
	case source == "":
		return node.Ticket{}, "", usage("there is no ticket: give the one from the match's host, or its file, or set $%s", ticketVariable)
	}
	ticket, err := readTicket(source)
	if len(args) == 0 {
		err = withFlag(err, "$"+ticketVariable)
	}
	return ticket, source, err
}

// refuseSplitTicket recognises a ticket with breaks in it that was pasted without quotes.
func refuseSplitTicket(args []string) error {
	if len(args) < 2 || exists(args[0]) || !node.LooksLikeTicket(strings.Join(args, "")) {
		return nil
	}
	if _, err := node.ParseTicket(args[0]); err == nil {
		return nil
	}
	return usage("the shell split the ticket into %d pieces: put quotes around it, or save it in a file and name that", len(args))
}

func readTicket(source string) (node.Ticket, error) {
	if node.LooksLikeTicket(source) && !exists(source) {
		return node.ParseTicket(source)
	}
	text, err := readAtMost(source, maxTicketFile+1)
	switch {
	case err != nil && !errors.Is(err, fs.ErrPermission) && !exists(source):
		return node.Ticket{}, usage("%q is neither a ticket nor a file: check the path, or copy the ticket again from its first letter", source)
	case err != nil:
		return node.Ticket{}, usage("cannot read a ticket from %s: %w; name a .ticket file that you may read", source, cause(err))
	case len(text) > maxTicketFile:
		return node.Ticket{}, usage("%s is too large to be a ticket: name a .ticket file from the match's host", source)
	}
	ticket, err := node.ParseTicket(string(text))
	if err != nil {
		return ticket, fmt.Errorf("%s: %w", source, err)
	}
	return ticket, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// ticketBody is a run of letters and digits too long for a word.
var ticketBody = regexp.MustCompile(`[[:alnum:]]{32,}`)

// hideTickets takes out of a message whatever in the arguments may be a ticket, a
// damaged or misplaced one too. Errors get pasted into public chats.
func hideTickets(message string, args []string) string {
	for _, arg := range slices.Concat(args, []string{os.Getenv(ticketVariable)}) {
		if exists(arg) {
			continue
		}
		if node.LooksLikeTicket(arg) {
			message = strings.NewReplacer(fmt.Sprintf("%q", arg), "[a ticket]", arg, "[a ticket]").Replace(message)
		}
		for _, body := range ticketBody.FindAllString(arg, -1) {
			message = strings.ReplaceAll(message, body, "…")
		}
	}
	return message
}
