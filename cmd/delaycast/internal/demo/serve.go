package demo

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web"
)

//go:embed page
var page embed.FS

// A screen is what the demo's page is shown from.
type screen struct {
	*stage
	links    atomic.Pointer[links]
	measured atomic.Pointer[outcome]
}

// links lead to the pages that a real tournament would have.
type links struct {
	Public    string `json:"public"`
	Spectator string `json:"spectator"`
}

// Serve plays one knockout after another, and shows it at addr. It returns
// only with an error, which is ctx's when that ends.
func Serve(ctx context.Context, c *console.Console, addr string) error {
	st := &stage{script: pongFor(60*time.Second, 15*time.Second), console: c}
	defer st.close()
	if err := st.build(ctx); err != nil {
		return err
	}
	s := screen{stage: st}
	url, err := s.open(st, addr)
	if err != nil {
		return err
	}
	st.introduce()
	// The link's secret is to a host that goes when the demo does.
	if err := c.Result(map[string]string{"event": "page", "url": url}, "Open "+url+" to watch. Ctrl-C stops."); err != nil {
		return err
	}
	for number, suffix := 1, ""; ; number, suffix = number+1, fmt.Sprint("-of-cup-", number+1) {
		result, err := st.play(ctx, suffix)
		if err == nil {
			s.measured.Store(&result)
			lines := result.lines()
			c.Event("round", result, "%s", lines[len(lines)-1])
			err = result.verdict()
		}
		if err != nil {
			return fmt.Errorf("knockout %d of the demo failed: %w", number, err)
		}
	}
}

// open starts the host's pages at addr, and the others beside it on free ports.
func (s *screen) open(st *stage, addr string) (url string, _ error) {
	beside := "127.0.0.1:0"
	if host, _, err := net.SplitHostPort(addr); err == nil && host != "" {
		beside = net.JoinHostPort(host, "0")
	}
	host, err := st.publish(web.Config{Addr: addr, PublicAddr: beside, Front: s.routes()})
	if err != nil {
		return "", err
	}
	first := st.audience[0]
	spectator, err := web.Serve(web.Config{Dir: st.config(spectatorName(0)).Dir, Status: first.Status, Spectator: first, Addr: beside})
	if err != nil {
		return "", err
	}
	st.nodes = append(st.nodes, spectator)
	s.links.Store(&links{host.Process().PublicURL, spectator.SignInURL()})
	return host.SignInURL(), nil
}

func (s *screen) routes() http.Handler {
	mux := http.NewServeMux()
	file := func(pattern, name, kind string) {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", kind+"; charset=utf-8")
			http.ServeFileFS(w, r, page, "page/"+name)
		})
	}
	file("/{$}", "demo.html", "text/html")
	file("/demo.js", "demo.js", "text/javascript")
	file("/demo.css", "demo.css", "text/css")
	mux.HandleFunc("GET /frames", s.stream)
	return mux
}

// A frame is one moment of the first seat that the first spectator watches. Present is the line that its game wrote
// last, and Past the one that a spectator read last.
type frame struct {
	Seat            string         `json:"seat"`
	Matches         []matchFrame   `json:"matches"`
	Present         string         `json:"present"`
	Past            string         `json:"past"`
	Cut             bool           `json:"cut"`
	DelaySeconds    float64        `json:"delay_seconds"`
	IntervalSeconds float64        `json:"interval_seconds"`
	Progress        node.Progress  `json:"progress"`
	Recording       node.Recording `json:"recording"`
	Measured        *outcome       `json:"measured"`
	Links           *links         `json:"links"`
}

// A matchFrame is a match's headline for the organiser, and for spectators.
type matchFrame struct {
	Present string `json:"present"`
	Past    string `json:"past"`
}

func (s *screen) stream(w http.ResponseWriter, request *http.Request) {
	const framesPerBlock = 6
	w.Header().Set("Content-Type", "application/x-ndjson")
	control := http.NewResponseController(w)
	f := frame{Matches: []matchFrame{}}
	for n := 0; task.Sleep(request.Context(), frameTime); n++ {
		matches := *s.shown.Load()
		if len(matches) == 0 {
			continue
		}
		m := matches[0]
		if last := matches[len(matches)-1]; m.watching.Load() == 0 && last.viewers[0].spectator == s.audience[0] {
			m = last
		}
		seat, viewer := m.seats[0], m.viewers[0]
		if n%framesPerBlock == 0 {
			f.Recording, f.Matches = m.recording(s.host.Status(), seat.name), []matchFrame{}
			for _, m := range matches {
				f.Matches = append(f.Matches, matchFrame{headline(m.Status()), headline(m.aired())})
			}
		}
		f.Seat, f.Present, f.Past, f.Cut = seat.name, m.pane(seat.tape), m.pane(viewer.tape), seat.link.down.Load()
		f.DelaySeconds, f.IntervalSeconds = s.settings.Delay.Seconds(), s.settings.Interval.Seconds()
		f.Progress, f.Measured, f.Links = viewer.progress(), s.measured.Load(), s.links.Load()
		_ = control.SetWriteDeadline(time.Now().Add(10 * time.Second))
		if json.NewEncoder(w).Encode(f) != nil || control.Flush() != nil {
			return
		}
	}
}
