//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
)

// A process is a running command whose standard error can be waited on.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.ReadCloser
	stderr *bufio.Scanner
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	p := &process{t: t, cmd: exec.CommandContext(ctx, "delaycast", append(args, overQUIC, "--dir", ".")...)}
	p.cmd.Dir = dir
	stderr, err := p.cmd.StderrPipe()
	must(t, err)
	p.stderr = bufio.NewScanner(stderr)
	p.stdin, err = p.cmd.StdinPipe()
	must(t, err)
	p.stdout, err = p.cmd.StdoutPipe()
	must(t, err)
	must(t, p.cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait()
	})
	return p
}

func (p *process) says(words string) *process {
	p.t.Helper()
	for p.stderr.Scan() {
		p.t.Log(p.cmd.Args[1], p.stderr.Text())
		if strings.Contains(p.stderr.Text(), words) {
			return p
		}
	}
	p.t.Fatalf("%s did not say %q", p.cmd.Args[1], words)
	return nil
}

func (p *process) gets(signal os.Signal) *process {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(signal))
	return p
}

func (p *process) reads(text string) *process {
	p.t.Helper()
	_, err := io.WriteString(p.stdin, text)
	must(p.t, err)
	return p
}

func (p *process) exits(status int, output string) {
	p.t.Helper()
	got, _ := io.ReadAll(p.stdout)
	_ = p.cmd.Wait()
	if code := p.cmd.ProcessState.ExitCode(); code != status || string(got) != output {
		p.t.Fatalf("%s: got status %d and %q, want %d and %q", p.cmd.Args[1], code, got, status, output)
	}
}

const (
	aliceTicket = "matches/m/players/alice.ticket"
	watchTicket = "matches/m/watch.ticket"
)

func startHost(t *testing.T) (host *process, dir string) {
	t.Parallel()
	dir = t.TempDir()
	return start(t, dir, "host", "--match=m", "--players=alice", "--delay=1s", "--interval=100ms").says("Hosting"), dir
}

func TestInterruptedInputIsIncomplete(t *testing.T) {
	_, dir := startHost(t)
	start(t, dir, "record", aliceTicket, "-").reads("e4").says("sealed").gets(os.Interrupt).says("safe to quit").exits(cli.ExitIncomplete, "")
	start(t, dir, "watch", watchTicket, "--round=1", "-o-").exits(cli.ExitIncomplete, "e4")
}

func TestInterruptedFollowIsWhole(t *testing.T) {
	_, dir := startHost(t)
	must(t, os.WriteFile(filepath.Join(dir, "game"), []byte("e4"), 0o600))
	start(t, dir, "record", aliceTicket, "--follow=game").says("sealed").gets(syscall.SIGTERM).says("safe to quit").gets(os.Interrupt)
	start(t, dir, "watch", watchTicket, "--round=1", "-o-").exits(0, "e4")

	closed := start(t, dir, "watch", watchTicket, "--round=2", "-o-")
	must(t, closed.stdout.Close())
	must(t, start(t, dir, "record", aliceTicket, "-").reads("d4").stdin.Close())
	closed.says("has closed it").exits(cli.ExitFailed, "")
}

func TestUnconfirmedPlayIsSentByTheNextRecord(t *testing.T) {
	host, dir := startHost(t)
	host.gets(syscall.SIGSTOP)
	first := start(t, dir, "record", aliceTicket, "-").reads("e4")
	must(t, first.stdin.Close())
	first.says("do not quit yet").gets(os.Interrupt).says("the next record on that folder").exits(cli.ExitUnreachable, "")

	host.gets(syscall.SIGCONT)
	next := start(t, dir, "record", aliceTicket, "-")
	must(t, next.stdin.Close())
	next.says("safe to quit").exits(0, "")
	start(t, dir, "watch", watchTicket, "--round=1", "-o-").exits(0, "e4")
}
