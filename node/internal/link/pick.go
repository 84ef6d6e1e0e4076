package link

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/tickettext"
)

// FrontKind is in the prefix of a front's ticket, which is of no match.
const FrontKind = "front"

// A candidate is a ticket in a text. If it cannot be read, only err and its kind are set.
type candidate struct {
	ticket.Ticket
	err error
}

// Pick returns the only ticket in a text, of whatever kind. Among several, it returns the only
// one of the first of kinds that is there. A damaged one counts, since it may be the one meant.
func Pick(text string, kinds ...ticket.Kind) (ticket.Ticket, error) {
	all, err := candidates(text)
	if err != nil {
		return ticket.Ticket{}, err
	}
	left, wanted := all, ""
	for _, kind := range kinds {
		if of := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return c.Kind != kind }); len(of) > 0 {
			left, wanted = of, string(kind)+" "
			break
		}
	}
	if len(left) == 1 {
		return left[0].result()
	}
	var described []string
	for _, c := range left {
		described = append(described, c.describe())
	}
	list := names.Some(described, "; ")
	if wanted == "" && len(kinds) > 0 {
		return ticket.Ticket{}, fault.Invalid("there is no %s ticket among these (%s): ask the organiser for one", kinds[0], list)
	}
	return ticket.Ticket{}, fault.Invalid("there is more than one %sticket here (%s): give just one", wanted, list)
}

// candidates takes tickets that differ only in their addresses for one, and keeps the last.
func candidates(text string) (all []candidate, _ error) {
	found, err := tickettext.Find(text)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	places := map[string]int{}
	for _, f := range found {
		var c candidate
		switch {
		case f.Err != nil:
			c.err = fault.Invalid("%w", f.Err)
		case f.Kind == FrontKind:
			c.err = fault.Invalid("that is a front's ticket, which only lets a host run through it: ask the organiser for one of the match")
		default:
			c.Ticket, c.err = ticket.Parse(tickettext.Encode(f.Kind, f.Payload))
		}
		if c.err != nil {
			c.Kind = ticket.Kind(strings.TrimPrefix(f.Kind, "tournament"))
			all = append(all, c)
			continue
		}
		bare := c.Ticket
		bare.Host.Addrs, bare.Relays = nil, nil
		if at, again := places[bare.String()]; again {
			all[at] = c
		} else {
			places[bare.String()], all = len(all), append(all, c)
		}
	}
	return all, nil
}

func (c candidate) result() (ticket.Ticket, error) {
	if c.err != nil {
		return ticket.Ticket{}, c.err
	}
	return c.Ticket, nil
}

func (c candidate) describe() string {
	switch {
	case c.Kind == FrontKind:
		return "a front's"
	case c.err != nil:
		cause, _, _ := strings.Cut(c.err.Error(), ":")
		return "one of no use, since " + cause
	case c.Seat != "":
		return fmt.Sprintf("%s %s in %s", c.Kind, c.Seat, c.Terms.Name)
	}
	return fmt.Sprintf("%s %s", c.Kind, c.Terms.Name)
}
