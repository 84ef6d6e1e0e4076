package web

import (
	"encoding/json"
	"io"
	"net/http"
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
	m, err := a.find(r.URL.Query().Get("match"))
	if err != nil {
		fail(w, err)
		return
	}
	streamChat(w, m.Listen(r.Context()))
}

type muteRequest struct {
	Match string `json:"match"`
	Name  string `json:"name"`
}

func (a *administration) mute(muted bool) answerer {
	return posted(func(_ *http.Request, q muteRequest) (any, error) {
		m, err := a.find(q.Match)
		if err != nil {
			return nil, err
		}
		return map[string]any{"match": m.Name(), "name": q.Name, "muted": muted}, m.Mute(q.Name, muted)
	})
}

// streamChat writes a line of JSON for each message until there are no more. The
// head goes out at once, and tells the asker that it will miss nothing from then on.
func streamChat(w http.ResponseWriter, messages <-chan node.Message) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	control := http.NewResponseController(w)
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for control.Flush() == nil {
		_ = control.SetWriteDeadline(time.Now().Add(heartbeat + transferTime))
		// A write that fails shows in the next flush.
		select {
		case m, open := <-messages:
			if !open {
				return
			}
			_ = json.NewEncoder(w).Encode(m)
		case <-beat.C:
			_, _ = io.WriteString(w, "\n")
		}
	}
}
