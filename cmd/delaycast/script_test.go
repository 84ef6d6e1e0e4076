package main

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"delaycast": main}) }

const (
	overQUIC = "--listen=/ip4/127.0.0.1/udp/0/quic-v1"
	overTCP  = "--listen=/ip4/127.0.0.1/tcp/0"
	// patience only keeps a broken test from hanging.
	patience = time.Minute
)

func TestScripts(t *testing.T) { runScripts(t, overQUIC, testscript.Params{Dir: "testdata"}) }

func TestMatchOverTCP(t *testing.T) {
	runScripts(t, overTCP, testscript.Params{Files: []string{"testdata/match.txtar", "testdata/front.txtar"}})
}

// runScripts gives each script $LISTEN, a default state folder of its own, and the
// commands below.
func runScripts(t *testing.T, listen string, params testscript.Params) {
	t.Parallel()
	params.RequireExplicitExec = true
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("LISTEN", listen)
		for _, name := range []string{"HOME", "XDG_DATA_HOME", "LocalAppData"} {
			env.Setenv(name, env.WorkDir+"/home")
		}
		return nil
	}
	params.Cmds = map[string]func(*testscript.TestScript, bool, []string){
		"exits": exits, "await": await, "eventually": eventually, "noise": noise,
		"writeat": writeat, "becomes": becomes, "says": says, "terminate": terminate, "unzip": unzip,
		"capture": capture, "fetch": fetch, "discreet": discreet, "manual": manual,
		"occupy": occupy, "alter": alter, "setenv": setenv, "jsonlines": jsonlines, "unescape": unescape,
	}
	testscript.Run(t, params)
}

// "exits STATUS ARGS" runs delaycast, and wants that status and one line of error.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	exit, ok := errors.AsType[*exec.ExitError](ts.Exec("delaycast", args[1:]...))
	if !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want status %s", exit, args[0])
	}
	stderr := ts.ReadFile("stderr")
	oneLine := regexp.MustCompile(`(?m)^(delaycast: |\{"error").*\n`).FindString(stderr)
	if oneLine == "" || !strings.HasSuffix(stderr, oneLine) {
		ts.Fatalf("standard error does not end in one line of error")
	}
}

// "terminate" sends SIGTERM to the newest command in the background.
func terminate(ts *testscript.TestScript, _ bool, _ []string) {
	running := ts.BackgroundCmds()
	ts.Check(running[len(running)-1].Process.Signal(syscall.SIGTERM))
}

// "await FILE" waits until the file exists.
func await(ts *testscript.TestScript, _ bool, args []string) {
	testkit.Eventually(ts, patience, args[0], func() bool { return cli.Exists(ts.MkAbs(args[0])) })
}

// "eventually PATTERN ARGS" runs delaycast until its output matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	testkit.Eventually(ts, patience, args[0], func() bool {
		return ts.Exec("delaycast", args[1:]...) == nil && pattern.MatchString(ts.ReadFile("stdout"))
	})
}

// "noise FILE SIZE" writes bytes that do not compress.
func noise(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.Atoi(args[1])
	ts.Check(err)
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o600))
}

// "occupy" holds a loopback port of each kind, $TCP and $UDP, until the script ends.
func occupy(ts *testscript.TestScript, _ bool, _ []string) {
	loopback := net.IPv4(127, 0, 0, 1)
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})
	ts.Check(err)
	ts.Defer(func() { _ = tcp.Close() })
	udp, err := net.ListenUDP("udp", &net.UDPAddr{IP: loopback})
	ts.Check(err)
	ts.Defer(func() { _ = udp.Close() })
	ts.Setenv("TCP", strconv.Itoa(tcp.Addr().(*net.TCPAddr).Port))
	ts.Setenv("UDP", strconv.Itoa(udp.LocalAddr().(*net.UDPAddr).Port))
}

// "alter HOW FROM TO" copies a file with one of the changes that befall files.
func alter(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[1]))
	switch middle := len(data) / 2; args[0] {
	case "cut":
		data = data[:len(data)-7]
	case "head":
		data = data[:middle]
	case "tail":
		data = data[middle:]
	case "behead":
		data = data[1:]
	case "mistype":
		if data[middle]|' ' == 'a' {
			data[middle] = 'e'
		} else {
			data[middle] = 'a'
		}
	case "notepad":
		var err error
		data, err = binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+string(data)+"\r\n")))
		ts.Check(err)
	default:
		ts.Fatalf("no such change")
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), data, 0o600))
}

// "setenv NAME FILE" puts a file's text in a variable.
func setenv(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile(args[1])))
}

// "jsonlines FILE..." wants every line to be JSON.
func jsonlines(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		for line := range strings.Lines(ts.ReadFile(name)) {
			if !json.Valid([]byte(line)) {
				ts.Fatalf("not JSON in %s: %s", name, line)
			}
		}
	}
}

// "unescape FILE TEXT..." writes bytes that are spelled as in a Go string.
func unescape(ts *testscript.TestScript, _ bool, args []string) {
	data, err := strconv.Unquote(`"` + strings.Join(args[1:], "") + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(data), 0o600))
}
