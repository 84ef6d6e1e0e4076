package slippi

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
)

// launchers stands for the playback Dolphin that Slippi's launcher has installed.
const launchers = "slippi"

// A launcher is what Slippi's launcher has been told. What is as it was at first is empty.
type launcher struct {
	dir      string
	Settings struct {
		ISO      string `json:"isoPath"`
		Replays  string `json:"rootSlpPath"`
		Spectate string `json:"spectateSlpPath"`
	} `json:"settings"`
}

// readLauncher takes settings that are missing or damaged for the defaults, as the launcher does.
func readLauncher() (l launcher) {
	if config, err := os.UserConfigDir(); err == nil {
		l.dir = filepath.Join(config, "Slippi Launcher")
		text, _ := os.ReadFile(filepath.Join(l.dir, "Settings"))
		_ = json.Unmarshal(text, &l)
	}
	return l
}

// replays returns the folder that Dolphin writes its games in, or "" for a user without a home.
func (l launcher) replays() string {
	if parent, err := replaysParent(); err == nil {
		return cmp.Or(l.Settings.Replays, filepath.Join(parent, "Slippi"))
	}
	return l.Settings.Replays
}

// playback returns its playback Dolphin, or "".
func (l launcher) playback() string {
	for _, pattern := range []string{"*Dolphin.exe", "*Dolphin.app/Contents/MacOS/*Dolphin", "Slippi_Playback*.AppImage", "*dolphin-emu"} {
		if found, _ := fs.Glob(os.DirFS(l.dir), "playback/"+pattern); len(found) > 0 {
			return filepath.Join(l.dir, found[0])
		}
	}
	return ""
}
