package web

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
)

func serve(t *testing.T, dir, role string) *Server {
	t.Helper()
	return start(t, Config{Dir: dir, Status: playing(role)})
}

func playing(role string) func() node.Status {
	return func() node.Status { return node.Status{Role: role} }
}

// answers returns each running node's role, or its problem.
func answers(t *testing.T, dir string) string {
	t.Helper()
	processes, err := Running(t.Context(), dir)
	must(t, err)
	var words []string
	for _, p := range processes {
		if p.Status == nil {
			words = append(words, p.Problem)
		} else {
			words = append(words, p.Status.Role)
		}
	}
	return strings.Join(words, " ")
}

func runFiles(t *testing.T, dir string) []os.DirEntry {
	t.Helper()
	files, err := os.ReadDir(filepath.Join(dir, "run"))
	must(t, err)
	return files
}

func TestRunningFollowsTheServers(t *testing.T) {
	dir := t.TempDir()
	expect := func(want string) {
		t.Helper()
		if got := answers(t, dir); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	expect("")
	host, player := serve(t, dir, "host"), serve(t, dir, "player")
	expect("host player")
	must(t, host.Close())
	expect("player")
	must(t, player.Close())
	if files := runFiles(t, dir); len(files) > 0 {
		t.Errorf("left behind: %v", files)
	}
}

func TestKilledNodeIsForgotten(t *testing.T) {
	dir := t.TempDir()
	must(t, serve(t, dir, "host").entry.lock.Unlock()) // as the system does at a kill
	if got := answers(t, dir); got != "" {
		t.Errorf("got %q from a dead node", got)
	}
	if files := runFiles(t, dir); len(files) > 0 {
		t.Errorf("left behind: %v", files)
	}
}

func TestStartingNodeKeepsItsLock(t *testing.T) {
	dir := t.TempDir()
	lock := filepath.Join(dir, "run", "new"+lockSuffix)
	must(t, os.Mkdir(filepath.Dir(lock), 0o700))
	must(t, os.WriteFile(lock, nil, 0o600))
	if answers(t, dir) != "" || len(runFiles(t, dir)) != 1 {
		t.Fatal("a fresh lock was reported or removed")
	}
	old := time.Now().Add(-2 * startUp)
	must(t, os.Chtimes(lock, old, old))
	if answers(t, dir) != "" || len(runFiles(t, dir)) != 0 {
		t.Fatal("an abandoned lock was reported or kept")
	}
}

func TestSecretIsNeededAndPrivate(t *testing.T) {
	path := serve(t, t.TempDir(), "host").entry.stem + cardSuffix
	info, err := os.Stat(path)
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the card's mode is %v", info.Mode())
	}
	c, err := readCard(path)
	must(t, err)
	for _, secret := range []string{"", c.Secret[1:], c.Secret + "x"} {
		for _, route := range []string{"/api/status", "/", "/other"} {
			err := card{Addr: c.Addr, Secret: secret}.process().Call(t.Context(), route, nil, new(any))
			if err == nil || !strings.Contains(err.Error(), "needs the node's secret") {
				t.Errorf("%s with the secret %q: %v", route, secret, err)
			}
		}
	}
}

func TestUnusableCardIsReported(t *testing.T) {
	for text, want := range map[string]string{
		`{"version":`:              "damaged",
		`{"version":2}`:            "version 2 and this program version 1",
		`{"version":1,"addr":"-"}`: "not a loopback port",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(serve(t, dir, "host").entry.stem+cardSuffix, []byte(text), 0o600))
		if got := answers(t, dir); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
