package faf

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/node/games"
)

// initFile tells the game where its files are. FAF's client keeps it beside the game's program.
const initFile = "init.lua"

// A launcher is a command that starts the game, and the folder for it.
type launcher struct {
	words []string
	dir   string
}

// newLauncher takes the game for the last .exe of the command: what comes before, such as Wine,
// runs it. A script that names none has to go to the game's folder itself.
func newLauncher(cfg games.ServeConfig) (launcher, error) {
	program, err := exec.LookPath(cfg.Launch)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return launcher{}, games.Refuse("the game cannot be started: %w; give the path of its program", err)
	}
	l := launcher{words: append([]string{program}, cfg.Args...)}
	for i, word := range slices.Backward(l.words) {
		if !strings.EqualFold(filepath.Ext(word), ".exe") {
			continue
		}
		if l.words[i], err = filepath.Abs(word); err != nil {
			return l, err
		}
		l.dir = filepath.Dir(l.words[i])
		if _, err := os.Stat(filepath.Join(l.dir, initFile)); err != nil && !slices.Contains(l.words, "/init") {
			return l, games.Refuse("there is no %s beside %s: name the ForgedAlliance.exe in the bin folder of FAF's client, after one game from there", initFile, word)
		}
		break
	}
	return l, nil
}

// start leaves the game running when we stop: it may be far from the end of what it has.
func (l launcher) start(url string) error {
	args := slices.Clone(l.words[1:])
	if !slices.Contains(args, "/init") {
		args = append(args, "/init", initFile)
	}
	game := exec.Command(l.words[0], append(args, "/nobugreport", "/replay", url)...)
	game.Dir = l.dir
	err := game.Start()
	if err == nil {
		go func() { _ = game.Wait() }()
	}
	return err
}
