package spring

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/simnet/testkit"
)

var (
	engineDir     = flag.String("engine", "", "test against spring-headless and spring-dedicated in this `folder`")
	engineVersion = flag.String("engine-version", "", "their `version`, which Debian's build lacks")
)

const (
	// These ports are those of testdata/game, and free in a namespace of our own.
	gameServer, autohostPort = "127.0.0.1:8452", 8451
	isolatedMark             = "DELAYCAST_TEST_ISOLATED"
	enginePatience           = 4 * time.Minute
	aiCommands               = 15
)

// isolated runs the test again in a network namespace with nothing but loopback, since the
// engine tries to download a file whenever it starts. It returns true in that second run.
func isolated(t *testing.T) bool {
	if *engineDir == "" {
		t.Skip("needs -engine, such as -engine /usr/games")
	}
	if os.Getenv(isolatedMark) != "" {
		for _, i := range must(net.Interfaces()) {
			if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
				t.Fatalf("the namespace has a way out: %s", i.Name)
			}
		}
		return true
	}
	// The process namespace takes the engines with it, however the test ends.
	args := []string{"--net", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Getuid() != 0 {
		args = append(args, "--map-root-user")
	}
	cmd := exec.CommandContext(t.Context(), "unshare", append(args, "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
		os.Args[0], "-test.v", "-test.parallel=8", "-test.run=^"+t.Name()+"$", "-engine="+*engineDir, "-engine-version="+*engineVersion)...)
	cmd.Env = append(os.Environ(), isolatedMark+"=1")
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
	return false
}

// An install is an engine with a folder of its own, behind a program that takes one file.
type install struct{ dir, program, log string }

func newInstall(t *testing.T, kind string) install {
	dir, game := t.TempDir(), must(filepath.Abs("testdata/game"))
	in := install{dir, filepath.Join(dir, "engine"), "output"}
	if kind == "dedicated" { // Recoil's prints nothing
		in.log = "infolog.txt"
	}
	in.write("springsettings.cfg", must(os.ReadFile(game+"/springsettings.cfg")))
	base := *engineDir
	if _, err := os.Stat(filepath.Join(base, "base")); err != nil {
		base = "/usr/share/games/spring" // Debian's
	}
	in.write("engine", fmt.Appendf(nil, "#!/bin/sh\ncd %q\nexport SPRING_WRITEDIR=$PWD SPRING_NOCOLOR=1 SPRING_DATADIR=%q\n"+
		"exec %q --config $PWD/springsettings.cfg \"$1\" >>output 2>&1\n",
		dir, game+"/data:"+base, filepath.Join(*engineDir, "spring-"+kind)))
	t.Cleanup(func() {
		if out := in.output(); t.Failed() {
			t.Logf("%s:\n%s", kind, out[max(len(out)-1500, 0):])
		}
	})
	return in
}

func (in install) write(name string, data []byte) string {
	path := filepath.Join(in.dir, name)
	return must(path, os.WriteFile(path, data, 0o700))
}

func (in install) run(t *testing.T, name string, data []byte) *task {
	path := in.write(name, data)
	return start(t, func(ctx context.Context, _ *slog.Logger) error {
		return exec.CommandContext(ctx, in.program, path).Run()
	})
}

func (in install) output() string {
	out, _ := os.ReadFile(filepath.Join(in.dir, in.log)) // none before it starts
	return string(out)
}

// world is the test game's digest of its last frame. It leaves out the count of players: in
// any demo, the engine hides from the game those who are not in the start script.
func (in install) world() string {
	return worldPattern.FindString(in.output())
}

var worldPattern = regexp.MustCompile(`LAB final.*digest=\d+`)

func startPlayer(t *testing.T, name, server string) (install, *task) {
	_, port, _ := net.SplitHostPort(server)
	script := strings.NewReplacer("@NAME@", name, "8452", port).Replace(string(must(os.ReadFile("testdata/game/client.txt"))))
	in := newInstall(t, "headless")
	return in, in.run(t, "script.txt", []byte(script))
}

func (p *fakePlay) reach(t *testing.T, frame int) {
	t.Helper()
	testkit.Eventually(t, enginePatience, fmt.Sprint("frame ", frame), func() bool {
		time.Sleep(100 * time.Millisecond)
		_, messages := p.decode(t)
		return count(messages, springmsg.Keyframe, springmsg.NewFrame) > frame
	})
}

func TestRealEngine(t *testing.T) {
	if !isolated(t) {
		return
	}
	autohost := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: autohostPort}))
	server := newInstall(t, "dedicated").run(t, "script.txt", must(os.ReadFile("testdata/game/host.txt")))
	_ = autohost.SetReadDeadline(time.Now().Add(enginePatience))
	_, console, err := autohost.ReadFromUDP(make([]byte, 4096))
	command := func(text string) { must(autohost.WriteToUDP([]byte(text), must(console, err))) }
	command("/adduser recorder pw-recorder 1")
	command("/adduser latecomer pw-latecomer 1")

	var aliceSeat, bobSeat, joinSeat, lateSeat fakeSeat
	var joiners []*task
	join := func(name string, seat *fakeSeat) {
		joiners = append(joiners, capture(t, games.CaptureConfig{Join: gameServer, Name: name, Password: "pw-" + name, Version: *engineVersion}, seat.open))
	}
	player := func(name string, seat *fakeSeat) (install, *task) {
		return startPlayer(t, name, capture(t, games.CaptureConfig{Listen: "127.0.0.1:0", Server: gameServer}, seat.open).address(t))
	}
	join("recorder", &joinSeat)
	alice, playing := player("alice", &aliceSeat)
	player("bob", &bobSeat)
	play := aliceSeat.play(t, 0)
	reach := func(frame int) { play.reach(t, frame) }
	reach(200)
	viewer := newInstall(t, "headless")
	talk := newFakeChat()
	watching := serve(t, games.ServeConfig{Launch: viewer.program, Dir: viewer.dir, Chat: talk}, play.delayed(t, 3*time.Second))
	// The audience talks all through the viewer's loading, its catching up and the pauses.
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
			talk.tell(node.Message{From: "ann", Text: "/cheat"}, node.Message{From: "ann", Text: "/luarules reload " + strings.Repeat("é", 400)},
				node.Message{From: "ben", Text: "look", Marker: &node.Marker{X: 123, Y: 456}},
				node.Message{From: "ben", Marker: &node.Marker{X: -5, Y: 2e9}})
		}
	}()
	reach(450)
	join("latecomer", &lateSeat)
	command("/pause 1")
	time.Sleep(5 * time.Second)
	command("/pause 0")
	reach(550)
	command("/setminspeed 1.5")
	if err := playing.wait(t, enginePatience); err != nil || alice.world() == "" {
		t.Fatalf("the player did not finish: %v", err)
	}
	if err := watching.wait(t, enginePatience); err != nil || viewer.world() != alice.world() {
		t.Errorf("the late viewer has %q and the player %q: %v", viewer.world(), alice.world(), err)
	}
	if !strings.Contains(viewer.output(), viewer.world()+" players=2\n") {
		t.Error("the game can see the viewer's slot")
	}
	for _, want := range []string{
		"> Spectators: ann: /cheat\n", "> Spectators: ann: ééé", "LAB point player=250 x=123 z=456 label=ben: look\n", "LAB point player=250 x=0 z=1023 label=ben\n",
		"> Spectators: me: viewer says hello\n", "LAB point player=250 x=500 z=600 label=me: viewer marks\n",
	} {
		if !strings.Contains(viewer.output(), want) {
			t.Errorf("the viewer did not show %q", want)
		}
	}
	if !regexp.MustCompile(`LAB behind by \d\d+`).MatchString(viewer.output()) {
		t.Error("the late viewer was not told how far the game had come")
	}
	if said := talk.lines(); !slices.Equal(said, []string{"viewer says hello", "viewer marks@500,600"}) || strings.Contains(viewer.output(), "Cheating") {
		t.Errorf("the viewer said %q, or took chat for a command", said)
	}
	t.Logf("player: %s; viewer: %s", alice.world(), watching.await(t, `frames=\d+ checksums=\d\d+ desync=false`))
	if err := server.wait(t, patience); err != nil {
		t.Errorf("the server did not end by itself: %v", err)
	}

	whole := joinSeat.play(t, 0)
	for name, seat := range map[string]*fakeSeat{"joined": &joinSeat, "alice": &aliceSeat, "bob": &bobSeat, "latecomer": &lateSeat} {
		p := seat.play(t, 0)
		if name != "bob" && p.ending(t) != io.EOF {
			t.Errorf("%s's play is incomplete: %v", name, p.ending(t))
		}
		a, b := p.body(), whole.body()
		if n := min(len(a), len(b)); !bytes.Equal(a[:n], b[:n]) || seat.count() != 1 {
			t.Errorf("%s recorded another game, in %d plays", name, seat.count())
		}
		t.Logf("%s recorded %d bytes", name, len(a))
	}
	_, messages := play.decode(t)
	if _, end := bobSeat.play(t, 0).state(); end == io.EOF || count(messages, springmsg.PlayerLeft) == 0 {
		t.Error("the player who left seems to have stayed")
	}
	const userSpeed = 19
	// A player pauses with a message, and the autohost without.
	if len(play.pauses) < 4 || count(messages, springmsg.Pause) != 2 || count(messages, userSpeed) == 0 {
		t.Errorf("got pauses %v and %d changes of speed", play.pauses, count(messages, userSpeed))
	}

	// The engine opens the same port to play a demo.
	for _, joiner := range joiners {
		joiner.cancel()
	}
	var demo bytes.Buffer
	if err := (Game{}).Export(&demo, whole.delayed(t, 0)); err != nil {
		t.Fatal(err)
	}
	replayer := newInstall(t, "headless")
	replaying := replayer.run(t, "game.sdfz", demo.Bytes())

	// The control: a viewer that is denied one order.
	orders := slices.DeleteFunc(messages, func(m []byte) bool { return m[0] != aiCommands })
	records, _ := play.state()
	control := newInstall(t, "headless")
	body := bytes.Replace(play.body(), orders[len(orders)/3], nil, 1)
	err = serve(t, games.ServeConfig{Launch: control.program, Dir: control.dir}, roundOf(records[0], body, 1000, io.EOF)).wait(t, enginePatience)
	wantError(t, err, "desync by frame")
	t.Logf("control: %v", err)

	if err := replaying.wait(t, enginePatience); err != nil || replayer.world() != alice.world() {
		t.Errorf("the exported demo gives %q and the player %q: %v", replayer.world(), alice.world(), err)
	}
	if out := replayer.output(); !strings.Contains(out, "hello everyone") || strings.Contains(out+alice.output(), "ann: ") {
		t.Error("the exported demo lacks the players' chat, or it or a player has the spectators'")
	}
}
