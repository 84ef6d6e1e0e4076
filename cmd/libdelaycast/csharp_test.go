package main

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/testhost"
	"github.com/delaycast/delaycast/node"
)

// onEachRuntime runs a test with a program as Mono builds it, and as .NET does.
func onEachRuntime(t *testing.T, source string, test func(*testing.T, program)) {
	t.Parallel()
	if *testhost.Wine {
		t.Skip("neither runtime can load a Windows library")
	}
	for name, compile := range map[string]func(*testing.T, string) program{"mono": compileForMono, "dotnet": compileForDotnet} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, compile(t, source))
		})
	}
}

func compileForMono(t *testing.T, source string) program {
	needLibrary(t, "mcs", "mono")
	out := filepath.Join(t.TempDir(), "Game.exe")
	program{"mcs"}.run(t, "", "-warnaserror", "-warn:4", "-langversion:6", "-out:"+out, "csharp/Delaycast.cs", source)
	return program{"mono", out}
}

// gameProject is what "dotnet new console" and "dotnet add reference" make.
const gameProject = `<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
    <ImplicitUsings>enable</ImplicitUsings>
  </PropertyGroup>
  <ItemGroup><ProjectReference Include="../Delaycast/Delaycast.csproj" /></ItemGroup>
</Project>`

// compileForDotnet checks for null in the binding too, as a project does that includes its file.
// The program has to find the library by itself.
func compileForDotnet(t *testing.T, source string) program {
	needLibrary(t, "dotnet")
	dir := t.TempDir()
	text, err := os.ReadFile(source)
	must(t, err)
	must(t, os.CopyFS(filepath.Join(dir, "Delaycast"), os.DirFS("csharp")))
	must(t, os.Link(filepath.Join(built, "libdelaycast.so"), filepath.Join(dir, "Delaycast", "libdelaycast.so")))
	must(t, os.CopyFS(dir, fstest.MapFS{
		"nuget.config":     {Data: []byte("<configuration><packageSources><clear /></packageSources></configuration>")},
		"Game/Game.csproj": {Data: []byte(gameProject)},
		"Game/Program.cs":  {Data: text},
	}))
	dotnet := program{"env", "-u", "LD_LIBRARY_PATH", "DOTNET_CLI_HOME=" + dir, "DOTNET_CLI_TELEMETRY_OPTOUT=1",
		"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1", "DOTNET_GENERATE_ASPNET_CERTIFICATE=false", "dotnet"}
	// One process that does not profile itself builds in two thirds of the time.
	append(program{"env", "DOTNET_TieredPGO=0"}, dotnet...).run(t, "", "build", filepath.Join(dir, "Game"), "-o", filepath.Join(dir, "out"),
		"--disable-build-servers", "-m:1", "-p:RunAnalyzers=false", "-warnaserror", "-p:Nullable=enable")
	return append(dotnet, filepath.Join(dir, "out", "Game.dll"))
}

func TestBinding(t *testing.T) {
	onEachRuntime(t, "testdata/Binding.cs", func(t *testing.T, binding program) { binding.check(t) })
}

func TestManualsExample(t *testing.T) {
	page, err := os.ReadFile("../../docs/embedding.md")
	must(t, err)
	_, text, _ := strings.Cut(string(page), "```csharp\n")
	text, _, _ = strings.Cut(text, "```")
	source := filepath.Join(t.TempDir(), "Game.cs")
	must(t, os.WriteFile(source, []byte(text), 0o600))
	onEachRuntime(t, source, func(t *testing.T, game program) {
		host := testhost.Start(t, node.Settings{})
		append(program{"env", "XDG_DATA_HOME=" + t.TempDir()}, game...).run(t, host.PlayerTicket)
		if records := whole(t, host, 1); len(records) != 1 || string(records[0].Data) != "hello from C#\n" {
			t.Errorf("the host has %+v", records)
		}
	})
}

func TestRhythmGameThroughTwoCuts(t *testing.T) {
	onEachRuntime(t, "examples/Rhythm.cs", playThroughTwoCuts)
}

func playThroughTwoCuts(t *testing.T, rhythm program) {
	host := testhost.Start(t, node.Settings{})
	game := rhythm.command(t, host.PlayerTicket, "play", testhost.Config(t.TempDir()))
	stdout, err := game.StdoutPipe()
	must(t, err)
	must(t, game.Start())
	var played strings.Builder
	lines := bufio.NewScanner(stdout)
	playUntil := func(prefix string) {
		for lines.Scan() {
			if played.WriteString(lines.Text() + "\n"); strings.HasPrefix(lines.Text(), prefix) {
				return
			}
		}
		t.Fatalf("the game stopped before %q:\n%s", prefix, &played)
	}
	// A cut lasts until the host counts the player as out of touch.
	const song = 3
	awaitLine := func(up bool) {
		testhost.Await(t, "the line to change", func() bool {
			r := host.Round(song).Recording
			return r.Connected == up || r.Confirmed
		})
	}

	playUntil("bundle 5 ")
	testhost.Await(t, "the song to reach the host", func() bool { return host.Round(song).Recording.Sealed > 0 })
	host.Cut.Store(true)
	awaitLine(false)
	host.Cut.Store(false)
	awaitLine(true)
	playUntil("bundle 68 ")
	host.Cut.Store(true)
	playUntil("saved")
	awaitLine(false)
	host.Cut.Store(false)
	playUntil("safe to quit")
	must(t, game.Wait())

	var stored strings.Builder
	for round := 1; round <= song; round++ {
		for _, r := range whole(t, host, round) {
			digest := sha256.Sum256(r.Data)
			fmt.Fprintf(&stored, "bundle %d %X\n", binary.LittleEndian.Uint32(r.Data), digest[:8])
		}
		stored.WriteString("finished\n")
	}
	if stored.String()+"saved\nsafe to quit\n" != played.String() {
		t.Fatalf("played:\n%s\nstored:\n%s", &played, &stored)
	}
	_, report := host.Stored(song)
	events := report.Plays[0].Events
	if !slices.ContainsFunc(events, func(e node.Event) bool { return e.Kind == "outage" }) {
		t.Errorf("the host saw no outage, so the cuts tested nothing: %v", events)
	}

	watched := rhythm.run(t, host.WatchTicket, "watch", fmt.Sprint(song), testhost.Config(t.TempDir()))
	if !strings.HasPrefix(watched, "bundle 74 ") || !strings.HasSuffix(stored.String(), watched+"finished\n") {
		t.Errorf("a viewer from the newest keyframe saw:\n%s", watched)
	}
}
