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
	round    atomic.Pointer[round]
	links    atomic.Pointer[links]
	measured atomic.Pointer[outcome]
}

// links lead to the pages that a real match would have.
type links struct {
	Public    string `json:"public"`
	Spectator string `json:"spectator"`
}

// Serve plays the built-in game round after round, and shows it at addr. It returns
// only with an error, which is ctx's when that ends.
func Serve(ctx context.Context, c *console.Console, addr string) error {
	st := &stage{script: pongFor(90*time.Second, 15*time.Second), console: c}
	defer st.close()
	if err := st.build(ctx); err != nil {
		return err
	}
	var s screen
	url, err := s.open(st, addr)
	if err != nil {
		return err
	}
	st.introduce()
	// The link's secret is to a host that goes when the demo does.
	if err := c.Result(map[string]string{"event": "page", "url": url}, "Open "+url+" to watch. Ctrl-C stops."); err != nil {
		return err
	}
	for number := 1; ; number++ {
		r, err := st.newRound(ctx, number)
		if err != nil {
			return err
		}
		s.round.Store(r)
		result, err := r.play(ctx)
		if err == nil {
			s.measured.Store(&result)
			c.Event("round", result, "%s", result.lines()[len(result.Copies)])
			err = result.verdict()
		}
		if err != nil {
			return fmt.Errorf("round %d of the demo failed: %w", number, err)
		}
	}
}

// open starts the host's pages at addr, and the others beside it on free ports.
func (s *screen) open(st *stage, addr string) (url string, _ error) {
	beside := "127.0.0.1:0"
	if host, _, err := net.SplitHostPort(addr); err == nil && host != "" {
		beside = net.JoinHostPort(host, "0")
	}
	host, err := web.Serve(web.Config{
		Dir: st.config("host").Dir, Status: st.host.Status, Host: st.host, Addr: addr, PublicAddr: beside, Front: s.routes(),
		PublicMatch: st.match.Name(),
	})
	if err != nil {
		return "", err
	}
	st.nodes = append(st.nodes, host)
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

// A frame is the first seat at one moment. Present is the line that its game wrote
// last, and Past the one that a spectator read last.
type frame struct {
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

func (s *screen) stream(w http.ResponseWriter, request *http.Request) {
	const framesPerBlock = 6
	w.Header().Set("Content-Type", "application/x-ndjson")
	control := http.NewResponseController(w)
	var f frame
	for n := 0; task.Sleep(request.Context(), frameTime); n++ {
		r := s.round.Load()
		if r == nil {
			continue
		}
		seat, viewer := r.seats[0], r.viewers[0]
		if n%framesPerBlock == 0 {
			f.Recording = r.recording(r.host.Status(), seat.name)
		}
		f.Present, f.Past, f.Cut = r.pane(seat.tape), r.pane(viewer.tape), seat.link.down.Load()
		f.DelaySeconds, f.IntervalSeconds = r.settings.Delay.Seconds(), r.settings.Interval.Seconds()
		f.Progress, f.Measured, f.Links = viewer.stream.Progress(), s.measured.Load(), s.links.Load()
		_ = control.SetWriteDeadline(time.Now().Add(10 * time.Second))
		if json.NewEncoder(w).Encode(f) != nil || control.Flush() != nil {
			return
		}
	}
}
