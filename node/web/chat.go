package web

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/delaycast/delaycast/node"
)

// heartbeat is how often a quiet chat sends an empty line, so that proxies keep it open.
const heartbeat = 15 * time.Second

// addChat needs the secret even to listen: a watch ticket may be private.
func addChat(rt router, s *node.Spectator) {
	rt.handle("GET /api/chat", admin, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		streamChat(w, s.Listen(r.Context()))
	}))
	rt.handle("POST /api/chat/join", admin, posted(func(r *http.Request, q joinRequest) (any, error) {
		return struct{}{}, s.JoinChat(r.Context(), q.Name)
	}))
	rt.handle("POST /api/chat/say", admin, posted(func(_ *http.Request, q sayRequest) (any, error) {
		return struct{}{}, s.Say(node.Message{Text: q.Text, Marker: q.Marker, Typing: q.Typing})
	}))
}

type joinRequest struct {
	Name string `json:"name"`
}

type sayRequest struct {
	Text   string       `json:"text"`
	Marker *node.Marker `json:"marker"`
	Typing bool         `json:"typing"`
}

func (a *administration) chat(w http.ResponseWriter, r *http.Request) {
	m, err := a.target(r, target{r.URL.Query().Get("match"), r.URL.Query().Get("tournament")})
	if err != nil {
		fail(w, err)
		return
	}
	streamChat(w, m.Listen(r.Context()))
}

type muteRequest struct {
	target
	Name string `json:"name"`
}

func (a *administration) mute(muted bool) answerer {
	return posted(func(r *http.Request, q muteRequest) (any, error) {
		m, err := a.target(r, q.target)
		if err != nil {
			return nil, err
		}
		return map[string]any{a.collectionOf(r).noun: m.Name(), "name": q.Name, "muted": muted}, m.Mute(q.Name, muted)
	})
}

// A rulesRequest leaves as it is what it leaves out.
type rulesRequest struct {
	target
	SlowSeconds *float64 `json:"slow_seconds"`
	Closed      *bool    `json:"closed"`
}

func (a *administration) chatRules(r *http.Request, q rulesRequest) (any, error) {
	m, err := a.target(r, q.target)
	if err != nil {
		return nil, err
	}
	a.ruling.Lock()
	defer a.ruling.Unlock()
	rules := m.ChatRules()
	if q.SlowSeconds != nil {
		if rules.Slow, err = time.ParseDuration(strconv.FormatFloat(*q.SlowSeconds, 'f', -1, 64) + "s"); err != nil {
			return nil, invalid(`"slow_seconds" is out of range: give the seconds between a member's lines, or 0`)
		}
	}
	if q.Closed != nil {
		rules.Closed = *q.Closed
	}
	return map[string]any{a.collectionOf(r).noun: m.Name(), "slow_seconds": rules.Slow.Seconds(), "closed": rules.Closed}, m.SetChatRules(rules)
}

func chatHistory(m hosted, r *http.Request) (any, error) {
	after, err := strconv.ParseUint(cmp.Or(r.URL.Query().Get("after"), "0"), 10, 64)
	if err != nil {
		return nil, invalid(`"after" is not a line's number: give that of the last one that you have, or 0`)
	}
	return map[string]any{"lines": m.ChatHistory(after)}, nil
}

// streamChat writes each message until there are no more.
func streamChat(w http.ResponseWriter, messages <-chan node.Message) {
	streamLines(w, func(beat <-chan time.Time) (any, bool) {
		select {
		case m, open := <-messages:
			if !open {
				return nil, false
			}
			return m, true
		case <-beat:
			return nil, true
		}
	})
}

// streamLines writes a line of JSON for each value that next gives, and an empty one for nil. The
// head goes out at once, and tells the asker that it will miss nothing from then on.
func streamLines(w http.ResponseWriter, next func(beat <-chan time.Time) (line any, more bool)) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	control := http.NewResponseController(w)
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for more := true; control.Flush() == nil && more; {
		_ = control.SetWriteDeadline(time.Now().Add(heartbeat + transferTime))
		var line any
		// A write that fails shows in the next flush.
		if line, more = next(beat.C); line != nil {
			_ = json.NewEncoder(w).Encode(line)
		} else {
			_, _ = io.WriteString(w, "\n")
		}
	}
}
