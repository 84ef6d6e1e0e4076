package replays

import (
	"os"
	"path/filepath"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
)

// This file finds archives in the state folder of a host, which need not be running.

// ArchiveExtension ends the name of an archive.
const ArchiveExtension = names.ArchiveExtension

const matchesFolder, tournamentsFolder = "matches", "tournaments"

// A Source is the path of an archive and, if it was found as a tournament's, the name of its match's folder.
type Source struct{ Archive, Match string }

// FindFolders returns the folders of the match and of the tournament that have a name, or "" for none.
func FindFolders(dir, name string) (match, tournament string) {
	return findFolder(filepath.Join(dir, matchesFolder), name), findFolder(filepath.Join(dir, tournamentsFolder), name)
}

func findFolder(parent, name string) string {
	entries, _ := os.ReadDir(parent) // there may be none
	for _, e := range entries {
		if names.Same(e.Name(), names.File(name)) {
			return filepath.Join(parent, e.Name())
		}
	}
	return ""
}

// InFolder takes that of a match or a tournament, or one that holds archives.
func InFolder(folder string) (sources []Source) {
	for _, archive := range append(names.ArchivesIn(filepath.Join(folder, names.ArchiveFolder)), names.ArchivesIn(folder)...) {
		sources = append(sources, Source{Archive: archive})
	}
	if full, err := filepath.Abs(folder); err == nil && filepath.Base(filepath.Dir(full)) == tournamentsFolder {
		return append(sources, ofTournament(full)...)
	}
	return sources
}

// ofTournament looks among the host's matches, since only their archives say which are the tournament's.
func ofTournament(folder string) (sources []Source) {
	tournaments := filepath.Dir(folder)
	parent := filepath.Join(filepath.Dir(tournaments), matchesFolder)
	matches, _ := os.ReadDir(parent) // there may be none yet
	for _, match := range matches {
		archives := names.ArchivesIn(filepath.Join(parent, match.Name(), names.ArchiveFolder))
		if name := tournamentOf(archives); name == "" || findFolder(tournaments, name) != folder {
			continue
		}
		for _, archive := range archives {
			sources = append(sources, Source{archive, match.Name()})
		}
	}
	return sources
}

// tournamentOf asks the first of a match's archives that can be read.
func tournamentOf(archives []string) string {
	for _, path := range archives {
		if archive, err := node.OpenArchive(path); err == nil {
			_ = archive.Close() // it was only read
			return archive.Tournament()
		}
	}
	return ""
}
