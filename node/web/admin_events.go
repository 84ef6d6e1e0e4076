package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/delaycast/delaycast/node"
)

// longestWait is under the time after which proxies give up on a quiet request.
const longestWait = 25 * time.Second

type eventPage struct {
	Events []node.MatchEvent `json:"events"`
	// After is what to ask with next time.
	After uint64 `json:"after"`
	// Over says that the match is closed and off the air.
	Over bool `json:"over"`
}

func events(m hosted, r *http.Request) (any, error) {
	query := r.URL.Query()
	after, err := strconv.ParseUint(cmp.Or(query.Get("after"), "0"), 10, 64)
	if err != nil {
		return nil, invalid(`"after" is not an event's number: give that of the last one that you have, or 0`)
	}
	public, err := strconv.ParseBool(cmp.Or(query.Get("public"), "false"))
	wait, bad := strconv.ParseBool(cmp.Or(query.Get("wait"), "false"))
	if err != nil || bad != nil {
		return nil, invalid(`"public" and "wait" are switches: give true or false`)
	}
	if after > 0 && len(m.Events(after-1)) == 0 {
		return nil, invalid("the match has had no event %d, so it may have been deleted and made again: start from 0", after)
	}
	page := readEvents(m, after, public)
	if wait && page.After == after && !page.Over {
		ctx, cancel := context.WithTimeout(r.Context(), longestWait)
		defer cancel()
		if _, err := m.WaitEvents(ctx, after); err == nil {
			page = readEvents(m, after, public)
		}
	}
	return page, nil
}

func readEvents(m hosted, after uint64, public bool) eventPage {
	page := eventPage{Events: []node.MatchEvent{}, After: after}
	for _, e := range m.Events(after) {
		page.After, page.Over = e.Number, page.Over || isClosing(e)
		if e.Public || !public {
			page.Events = append(page.Events, e)
		}
	}
	// Only a match that is closed can have had that event, so a live one's history stays unread.
	if !page.Over && after > 0 && m.PublicStatus().Closed {
		page.Over = slices.ContainsFunc(m.Events(0), func(e node.MatchEvent) bool { return isClosing(e) && e.Number <= after })
	}
	return page
}

func isClosing(e node.MatchEvent) bool { return e.Kind == "closed" }
