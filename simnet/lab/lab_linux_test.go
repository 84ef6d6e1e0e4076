package lab

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/delaycast/delaycast/simnet/testkit"
)

var realNAT = flag.Bool("nat", false, "run the tests in network namespaces, which need root, iproute2 and nftables")

var built = flag.String("binary", "", "the `path` of the command, to spare building it for each test")

// A lab is a small internet of namespaces. Its addresses look public, and lead nowhere.
type lab struct {
	t      *testing.T
	binary string
	hub    *box
	boxes  int
	match  string
	seed   uint64
	// rate is that of the game, in bytes a second, if it is not the usual.
	rate int
}

// A box is one namespace: a machine, or a router with a network behind it.
type box struct {
	lab      *lab
	name     string
	address  string
	machines int
}

func newLab(t *testing.T) *lab {
	if !*realNAT {
		t.Skip("it needs root, iproute2 and nftables: run it with -nat")
	}
	l := &lab{t: t, binary: buildCommand(t)}
	l.hub = l.newBox()
	l.hub.sh("ip link add lan up type bridge")
	return l
}

func buildCommand(t *testing.T) string {
	if *built != "" {
		return *built
	}
	binary := filepath.Join(t.TempDir(), "delaycast")
	if out, err := exec.Command("go", "build", "-o", binary, "../../cmd/delaycast").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return binary
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) await(what string, holds func() bool) {
	l.t.Helper()
	testkit.Eventually(l.t, 90*time.Second, what, holds)
}

func (l *lab) newBox() *box {
	l.boxes++
	b := &box{lab: l, name: fmt.Sprintf("delaycast-%d-%d", os.Getpid(), l.boxes)}
	l.must(exec.Command("ip", "netns", "add", b.name).Run())
	l.t.Cleanup(func() { l.must(exec.Command("ip", "netns", "del", b.name).Run()) })
	b.sh("ip link set lo up; sysctl -qw net.ipv6.conf.all.disable_ipv6=1 net.ipv6.conf.default.disable_ipv6=1")
	return b
}

func (b *box) sh(script string) string {
	b.lab.t.Helper()
	out, err := exec.Command("ip", "netns", "exec", b.name, "sh", "-ec", script).CombinedOutput()
	if err != nil {
		b.lab.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// attach adds a machine to the bridge in b.
func (b *box) attach(network string) *box {
	b.machines++
	m := b.lab.newBox()
	m.address = fmt.Sprint(network, b.machines+1)
	b.sh(fmt.Sprintf("ip link add v%d up master lan type veth peer name eth0 netns %s", b.machines, m.name))
	m.sh(fmt.Sprintf("ip addr add %s/24 dev eth0; ip link set eth0 up", m.address))
	return m
}

func (l *lab) public() *box { return l.hub.attach("44.0.0.") }

// home adds a router that masquerades, with the given flags, and drops whatever
// comes to it unasked.
func (l *lab) home(flags string) *box {
	router := l.public()
	router.sh(fmt.Sprintf(`ip link add lan up type bridge; ip addr add 192.168.1.1/24 dev lan; sysctl -qw net.ipv4.ip_forward=1
nft -f - <<END
table ip home {
	chain forwarded { type nat hook prerouting priority -100; }
	chain out { type nat hook postrouting priority 100; oifname eth0 masquerade %s; }
	chain in { type filter hook input priority 0; iifname eth0 drop; }
}
END`, flags))
	return router
}

func (b *box) inside() *box {
	m := b.attach("192.168.1.")
	m.sh("ip route add default via 192.168.1.1")
	return m
}

func (b *box) downloaded() int { return b.counter("rx_bytes") }
func (b *box) uploaded() int   { return b.counter("tx_bytes") }

func (b *box) counter(name string) int {
	n, err := strconv.Atoi(strings.TrimSpace(b.sh("cat /sys/class/net/eth0/statistics/" + name)))
	b.lab.must(err)
	return n
}

// open makes sockets in the box's namespace.
func (b *box) open(sockets func() error) {
	opened := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so the thread ends here
		ns, err := os.Open("/run/netns/" + b.name)
		if err == nil {
			err = errors.Join(unix.Setns(int(ns.Fd()), unix.CLONE_NEWNET), ns.Close())
		}
		if err == nil {
			err = sockets()
		}
		opened <- err
	}()
	b.lab.must(<-opened)
}

// serveNATPMP has a router answer RFC 6886, and really forward what it maps.
func (b *box) serveNATPMP() {
	var conn *net.UDPConn
	b.open(func() (err error) {
		conn, err = net.ListenUDP("udp4", &net.UDPAddr{Port: 5351})
		return err
	})
	b.lab.t.Cleanup(func() { b.lab.must(conn.Close()) })
	go func() {
		for request := make([]byte, 12); ; {
			_, from, err := conn.ReadFromUDP(request)
			if err != nil {
				return
			}
			reply := append([]byte{0, 128 + request[1], 0, 0, 0, 0, 0, 1}, net.ParseIP(b.address).To4()...)
			if protocol := map[byte]string{1: "udp", 2: "tcp"}[request[1]]; protocol != "" {
				inside, outside := binary.BigEndian.Uint16(request[4:]), binary.BigEndian.Uint16(request[6:])
				rule := fmt.Sprintf("add rule ip home forwarded iifname eth0 %s dport %d dnat to %s:%d", protocol, outside, from.IP, inside)
				_ = exec.Command("ip", "netns", "exec", b.name, "nft", rule).Run() // without the rule, the test fails
				reply = append(reply[:8], request[4:]...)
			}
			_, _ = conn.WriteToUDP(reply, from) // the client asks again
		}
	}()
}

// A process is the command, running in a box.
type process struct {
	box      *box
	dir      string
	cmd      *exec.Cmd
	in       io.WriteCloser
	out, log bytes.Buffer
}

func (b *box) command(args ...string) *exec.Cmd {
	return exec.Command("ip", append([]string{"netns", "exec", b.name, b.lab.binary}, args...)...)
}

func (b *box) run(args ...string) *process { return b.runIn(b.lab.t.TempDir(), args...) }

func (b *box) runIn(dir string, args ...string) *process {
	p := &process{box: b, dir: dir}
	p.cmd = b.command(append(args, "--dir", p.dir)...)
	p.cmd.Stdout, p.cmd.Stderr = &p.out, &p.log
	var err error
	p.in, err = p.cmd.StdinPipe()
	b.lab.must(err)
	b.lab.must(p.cmd.Start())
	b.lab.t.Cleanup(func() {
		p.kill()
		if _ = p.cmd.Wait(); b.lab.t.Failed() { // it was killed
			b.lab.t.Logf("%s at %s said:\n%s", args[0], b.address, p.log.String())
		}
	})
	return p
}

func (p *process) wait() error {
	defer time.AfterFunc(time.Minute, p.kill).Stop()
	return p.cmd.Wait()
}
