package spring

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"math/bits"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"
)

var parserDir = flag.String("parser", "", "test against the npm package sdfz-demo-parser, installed in this `folder`")

// A reading is what Beyond All Reason's parser makes of a demo.
type reading struct {
	Info struct {
		Meta struct {
			GameID, Engine, Game, Map string
			DurationMs                float64
			WinningAllyTeamIDs        []int
		}
		Players, Spectators, AllyTeams []any
	}
	Header     struct{ GameTime, WallclockTime int }
	Statistics struct {
		WinningAllyTeamIDs []int
		PlayerStats        []map[string]int
	}
	Chatlog []struct{ Name, Message string }
}

func parse(t *testing.T, demo []byte) (r reading) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "game.sdfz")
	must(0, os.WriteFile(path, demo, 0o600))
	cmd := exec.CommandContext(t.Context(), "node", "-e", `const {DemoParser} = require("sdfz-demo-parser");
		new DemoParser().parseDemo(process.argv[1]).then(demo => console.log(JSON.stringify(demo)))`, path)
	cmd.Dir, cmd.Stderr = *parserDir, t.Output()
	must(0, json.Unmarshal(must(cmd.Output()), &r))
	return r
}

func TestTheGamesOwnParserReadsOurDemoAsTheEngines(t *testing.T) {
	if *parserDir == "" {
		t.Skip("needs -parser, a folder in which npm install sdfz-demo-parser was run")
	}
	for name, file := range realDemos(t) {
		play := replayed(t, file, math.Inf(1))
		got, want := parse(t, must(exported(roundOf(play.records[0], play.body(), 1009, io.EOF)))), parse(t, file)
		t.Logf("%s: %+v, %+v; the engine's lasts %v ms, %+v", name, got.Info.Meta, got.Header, want.Info.Meta.DurationMs, want.Header)
		// The engine's clock runs on while frames are late, and a player's demo stops counting at the game's end.
		if lasts := want.Info.Meta.DurationMs; math.Abs(got.Info.Meta.DurationMs-lasts) > 1000+lasts/100 ||
			got.Header.GameTime < want.Header.GameTime || got.Header.WallclockTime < got.Header.GameTime {
			t.Errorf("%s: the times differ", name)
		}
		for i, theirs := range want.Statistics.PlayerStats {
			for key, figure := range theirs {
				// Recoil 2025.06 writes them with their bytes reversed.
				if ours := uint32(got.Statistics.PlayerStats[i][key]); ours != uint32(figure) && bits.ReverseBytes32(ours) != uint32(figure) {
					t.Errorf("%s: player %d has %s %d, want %d", name, i, key, ours, figure)
				}
			}
		}
		got.Info.Meta.DurationMs = want.Info.Meta.DurationMs
		for what, pair := range map[string][2]any{
			"games":   {got.Info.Meta, want.Info.Meta},
			"players": {got.Info.Players, want.Info.Players}, "spectators": {got.Info.Spectators, want.Info.Spectators},
			"sides": {got.Info.AllyTeams, want.Info.AllyTeams}, "chats": {got.Chatlog, want.Chatlog},
			"winners": {got.Statistics.WinningAllyTeamIDs, want.Statistics.WinningAllyTeamIDs},
		} {
			if !reflect.DeepEqual(pair[0], pair[1]) {
				t.Errorf("%s: the %s differ: %.600v", name, what, fmt.Sprint(pair))
			}
		}
	}
}
