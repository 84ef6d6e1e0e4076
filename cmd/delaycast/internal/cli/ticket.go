package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node"
)

const (
	// ticketVariable holds the ticket of a command that is given none.
	ticketVariable = "DELAYCAST_TICKET"
	maxTicketFile  = 1 << 20
	// TicketHelp ends the help of each command that takes a ticket.
	TicketHelp = `TICKET is the ticket itself, any text that holds it, or a file of either. To watch,
the address of the public page will do. If it is left out, $` + ticketVariable + `
is used. Other users of this machine can see a command's arguments, so prefer the
file or the variable.`
)

// TicketInEnvironment is what the variable held when the command started.
var TicketInEnvironment = takeTicket()

// takeTicket keeps the ticket from any game that the command starts, whose mods and crash reports can read its environment.
func takeTicket() string {
	ticket := os.Getenv(ticketVariable)
	_ = os.Unsetenv(ticketVariable) // the name is valid
	return ticket
}

// TicketFrom reads the ticket of a command whose other arguments have been taken
// out. It also returns the argument, which may be the name of a file. Among several
// tickets it picks by kinds, as [node.PickTicket] does.
func TicketFrom(args []string, kinds ...node.TicketKind) (node.Ticket, string, error) {
	if err := refuseSplitTicket(args); err != nil {
		return node.Ticket{}, "", err
	}
	source := TicketInEnvironment
	switch {
	case len(args) == 1:
		source = args[0]
	case len(args) > 1:
		return node.Ticket{}, "", Usage("there are %d arguments where one ticket belongs: put quotes around a text or path that holds spaces", len(args))
	case source == "":
		return node.Ticket{}, "", Usage("there is no ticket: give the one from the match's host, or its file, or set $%s", ticketVariable)
	}
	ticket, err := ReadTicket(source, kinds...)
	if len(args) == 0 {
		err = WithFlag(err, "$"+ticketVariable)
	}
	return ticket, source, err
}

// refuseSplitTicket recognises a ticket with breaks in it that was pasted without quotes.
func refuseSplitTicket(args []string) error {
	if len(args) < 2 || Exists(args[0]) || !node.LooksLikeTicket(strings.Join(args, "")) {
		return nil
	}
	for _, arg := range args {
		if _, err := node.ParseTicket(arg); err == nil {
			return nil
		}
	}
	return Usage("the shell split the ticket into %d pieces: put quotes around it, or save it in a file and name that", len(args))
}

// ReadTicket reads the ticket in source, in the file that it names, or on the page that either names.
func ReadTicket(source string, kinds ...node.TicketKind) (node.Ticket, error) {
	return readSource(source, func(text string) (node.Ticket, error) {
		switch {
		case node.LooksLikeTicket(text) || !node.LooksLikeAddress(text):
			return node.PickTicket(text, kinds...)
		case len(kinds) > 0 && !slices.Contains(kinds, node.WatchTicket):
			return node.Ticket{}, Usage("that is an address, and a public page has only the watch ticket: ask the organiser for a %s ticket", kinds[0])
		}
		return node.FetchTicket(context.Background(), text)
	})
}

// readSource parses source itself, or the file that it names.
func readSource[T any](source string, parse func(text string) (T, error)) (none T, _ error) {
	if !Exists(source) && (node.LooksLikeTicket(source) || node.LooksLikeAddress(source)) {
		return parse(source)
	}
	text, err := ReadAtMost(source, maxTicketFile+1)
	switch missing := err != nil && !errors.Is(err, fs.ErrPermission) && !Exists(source); {
	case missing && strings.Contains(strings.TrimSpace(source), "\n"): // its lines may be pieces of a ticket
		return none, Usage(`that text holds no ticket: copy it again from its first letters, "dc-"`)
	case missing:
		return none, Usage("%q is neither a ticket nor a file: check the path, copy the ticket again from its first letter, or give a page's address with its http://", source)
	case err != nil:
		return none, Usage("cannot read a ticket from %s: %w; name a .ticket file that you may read", source, disk.Cause(err))
	case len(text) > maxTicketFile:
		return none, Usage("%s is too large to be a ticket: name a .ticket file from the match's host", source)
	}
	ticket, err := parse(string(text))
	if err != nil {
		return none, fmt.Errorf("%s: %w", source, err)
	}
	return ticket, nil
}

// Exists reports whether path leads to a file or a folder.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ReadAtMost reads the start of a file that the user has named, which may be endless.
func ReadAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// ticketBody is a run of letters and digits too long for a word.
var ticketBody = regexp.MustCompile(`[[:alnum:]]{32,}`)

// HideTickets takes out of a message whatever in the arguments may be a ticket, a
// damaged or misplaced one too. Errors get pasted into public chats.
func HideTickets(message string, args []string) string {
	for _, arg := range slices.Concat(args, []string{TicketInEnvironment}) {
		if Exists(arg) {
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

// EventOf names what a ticket is for, as in "match final" or "tournament cup".
func EventOf(ticket node.Ticket) string {
	if ticket.IsTournament() {
		return "tournament " + ticket.Tournament()
	}
	return "match " + ticket.Match()
}
