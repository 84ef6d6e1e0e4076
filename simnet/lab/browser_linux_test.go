package lab

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

var browser = flag.String("browser", "chromium", "the `program` that the pages run in: chromium or firefox-esr")

// A task is what testdata/page.html does.
type task struct {
	Module  string         `json:"module"`
	Ticket  string         `json:"ticket"`
	Options map[string]any `json:"options"`
	// Tabs spectators run side by side, and the first is reported on.
	Tabs int `json:"tabs"`
	// Script, if set, is a module whose default export takes the place of watching one round.
	Script string `json:"script"`
	flags  []string
}

// A page is a browser in a box, on a site of another origin than the host's.
type page struct {
	box   *box
	group int
	ended chan string

	mu      sync.Mutex
	out     bytes.Buffer
	firstAt time.Time
	lastAt  time.Time
	// stall is the longest time between two records.
	stall  time.Duration
	status pageStatus
}

type pageStatus struct {
	Pages, Servers, Audience, Heap int
	Problem                        string
}

func (l *lab) ticket(name string) string {
	text, err := os.ReadFile(filepath.Join(l.match, name))
	l.must(err)
	return string(text)
}

// routed gives a machine on the hub the default route that WebRTC wants. Nobody is there.
func (b *box) routed() *box {
	b.sh("ip route add default via 44.0.0.1")
	return b
}

// browse opens a page. The module comes from its own site, unless the task says otherwise.
func (b *box) browse(t task) *page {
	p, mux := &page{box: b, ended: make(chan string, 1)}, http.NewServeMux()
	if t.Ticket == "" {
		t.Ticket = b.lab.ticket("watch.ticket")
	}
	if t.Module = cmp.Or(t.Module, "/delaycast.js"); t.Options == nil {
		t.Options = map[string]any{}
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/page.html") })
	mux.Handle("GET /delaycast.js", http.FileServer(http.Dir("../../node/web/spectator/dist")))
	mux.HandleFunc("GET /task", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(t) })
	mux.HandleFunc("POST /{what}", p.hear)
	var site net.Listener
	b.open(func() (err error) {
		site, err = net.Listen("tcp", "127.0.0.1:0")
		return err
	})
	go func() { _ = http.Serve(site, mux) }()

	profile, err := os.MkdirTemp("", "profile")
	b.lab.must(err)
	args := append([]string{"--headless=new", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run", "--user-data-dir=" + profile,
		"--force-fieldtrials=WebRTC-NoSdpMangleUfrag/Enabled/", "--ignore-certificate-errors"}, t.flags...)
	if strings.Contains(*browser, "firefox") {
		args = []string{"--headless", "--no-remote", "--profile", profile}
	}
	cmd := exec.Command("ip", append(append([]string{"netns", "exec", b.name, *browser}, args...), "http://"+site.Addr().String())...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "HOME="+profile), &syscall.SysProcAttr{Setpgid: true}
	b.lab.must(cmd.Start())
	p.group = cmd.Process.Pid
	b.lab.t.Cleanup(func() {
		p.signal(syscall.SIGKILL)
		_, _, _ = cmd.Wait(), site.Close(), os.RemoveAll(profile) // it was killed
	})
	return p
}

func (p *page) signal(s syscall.Signal) { _ = syscall.Kill(-p.group, s) } // it may have ended

func (p *page) hear(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a loss shows in the comparison
	p.mu.Lock()
	defer p.mu.Unlock()
	switch r.PathValue("what") {
	case "out":
		if p.out.Write(body); p.firstAt.IsZero() {
			p.firstAt = time.Now()
		} else {
			p.stall = max(p.stall, time.Since(p.lastAt))
		}
		p.lastAt = time.Now()
	case "status":
		p.status = pageStatus{}
		_ = json.Unmarshal(body, &p.status)
	case "exit":
		p.ended <- string(body)
	}
}

func (p *page) now() (pageStatus, []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status, bytes.Clone(p.out.Bytes())
}

// awaitPages waits until each has joined, and has so many other pages for neighbours.
func (l *lab) awaitPages(least int, pages ...*page) {
	l.t.Helper()
	for _, p := range pages {
		l.await("a page's neighbours", func() bool {
			status, _ := p.now()
			return status.Pages >= least && status.Pages+status.Servers > 0
		})
	}
}

// ends wants a page to have put out some bytes, and then to fail with words or, given none, to end well.
func (p *page) ends(want []byte, words string) {
	t := p.box.lab.t
	t.Helper()
	var failure string
	select {
	case failure = <-p.ended:
	case <-time.After(time.Minute):
		failure = "it still runs"
	}
	if status, got := p.now(); !bytes.Equal(got, want) || (failure == "") != (words == "") || !strings.Contains(failure, words) {
		t.Fatalf("a page has %d bytes (%.60q), where %d are due, and ends with %q (%+v)", len(got), got, len(want), failure, status)
	}
}

// pagesWhole ends a play, and wants all of it in each page.
func (l *lab) pagesWhole(player *process, game []byte, pages ...*page) {
	l.t.Helper()
	l.must(player.in.Close())
	for _, p := range pages {
		p.ends(game, "")
	}
}
