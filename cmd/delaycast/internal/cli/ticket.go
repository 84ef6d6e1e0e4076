package cli

import (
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
	// TicketVariable holds the ticket of a command that is given none.
	TicketVariable = "DELAYCAST_TICKET"
	maxTicketFile  = 64 << 10
	// TicketHelp ends the help of each command that takes a ticket.
	TicketHelp = `TICKET is the ticket itself or a file that holds it. If it is left out,
$` + TicketVariable + ` is used. Other users of this machine can see a command's
arguments, so prefer the file or the variable.`
)

// TicketFrom reads the ticket of a command whose other arguments have been taken
// out. It also returns the argument, which may be the name of a file.
func TicketFrom(args []string) (node.Ticket, string, error) {
	if err := refuseSplitTicket(args); err != nil {
		return node.Ticket{}, "", err
	}
	source := os.Getenv(TicketVariable)
	switch {
	case len(args) == 1:
		source = args[0]
	case len(args) > 1:
		return node.Ticket{}, "", Usage("there are %d arguments where one ticket belongs: put quotes around a ticket or path that holds spaces", len(args))
	case source == "":
		return node.Ticket{}, "", Usage("there is no ticket: give the one from the match's host, or its file, or set $%s", TicketVariable)
	}
	ticket, err := ReadTicket(source)
	if len(args) == 0 {
		err = WithFlag(err, "$"+TicketVariable)
	}
	return ticket, source, err
}

// refuseSplitTicket recognises a ticket with breaks in it that was pasted without quotes.
func refuseSplitTicket(args []string) error {
	if len(args) < 2 || Exists(args[0]) || !node.LooksLikeTicket(strings.Join(args, "")) {
		return nil
	}
	if _, err := node.ParseTicket(args[0]); err == nil {
		return nil
	}
	return Usage("the shell split the ticket into %d pieces: put quotes around it, or save it in a file and name that", len(args))
}

// ReadTicket reads a ticket, or the file that source names.
func ReadTicket(source string) (node.Ticket, error) {
	if node.LooksLikeTicket(source) && !Exists(source) {
		return node.ParseTicket(source)
	}
	text, err := ReadAtMost(source, maxTicketFile+1)
	switch {
	case err != nil && !errors.Is(err, fs.ErrPermission) && !Exists(source):
		return node.Ticket{}, Usage("%q is neither a ticket nor a file: check the path, or copy the ticket again from its first letter", source)
	case err != nil:
		return node.Ticket{}, Usage("cannot read a ticket from %s: %w; name a .ticket file that you may read", source, disk.Cause(err))
	case len(text) > maxTicketFile:
		return node.Ticket{}, Usage("%s is too large to be a ticket: name a .ticket file from the match's host", source)
	}
	ticket, err := node.ParseTicket(string(text))
	if err != nil {
		return ticket, fmt.Errorf("%s: %w", source, err)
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
	for _, arg := range slices.Concat(args, []string{os.Getenv(TicketVariable)}) {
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
