package web

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/replays"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/web/internal/live"
	"github.com/delaycast/delaycast/node/web/internal/replaycache"
)

// This file hands the organiser files: rounds' archives, the game's own files, and backups.

func (a *administration) addDownloads(rt router) {
	route := func(send func(http.ResponseWriter, *http.Request, *node.Match) error) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			m, err := a.find(r.URL.Query().Get("match"))
			if err == nil {
				err = send(patientWriter{w}, r, m)
			}
			if err != nil {
				fail(w, err)
			}
		}
	}
	rt.handle("GET /api/match/archive", admin, route(sendArchive))
	rt.handle("GET /api/match/replay", admin, route(func(w http.ResponseWriter, r *http.Request, m *node.Match) error {
		archive, err := archiveOf(m, m.Status().Rounds, r)
		if err != nil {
			return err
		}
		return sendReplay(w, r, a.replays, archive)
	}))
	for _, pattern := range []string{"GET /api/match/files", "GET /api/tournament/files"} {
		rt.handle(pattern, admin, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if found, err := a.target(r, target{r.URL.Query().Get("match"), r.URL.Query().Get("tournament")}); err != nil {
				fail(w, err)
			} else {
				sendZip(patientWriter{w}, found.Name(), matchesOf(found))
			}
		}))
	}
}

// archiveOf returns the path of the archive of the round that the query names, if that is off the air.
func archiveOf(m *node.Match, rounds []node.Round, r *http.Request) (string, error) {
	query := r.URL.Query()
	seat, number := query.Get("seat"), query.Get("round")
	i := slices.IndexFunc(rounds, func(r node.Round) bool {
		return r.Seat == seat && strconv.Itoa(r.Number) == number && !live.UnderWay(r)
	})
	if i < 0 {
		return "", refuse(http.StatusNotFound, "there is no such round, or it is still on the air: choose one that is over")
	}
	file := m.ArchiveFile(seat, rounds[i].Number)
	if _, err := os.Stat(file); err != nil {
		return "", refuse(http.StatusNotFound, "the host has no copy of that round")
	}
	return file, nil
}

func sendArchive(w http.ResponseWriter, r *http.Request, m *node.Match) error {
	archive, err := archiveOf(m, m.Status().Rounds, r)
	if err != nil {
		return err
	}
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	return sendFile(w, file, names.File(m.Name())+"-"+filepath.Base(archive))
}

func sendReplay(w http.ResponseWriter, r *http.Request, cache *replaycache.Cache, archive string) error {
	file, name, err := cache.Open(r.Context(), archive)
	if err != nil {
		return err
	}
	return sendFile(w, file, name)
}

// attach has a browser save the answer, and never show or run it, whatever a player has put in it.
func attach(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// sendFile closes the file. If it fails on the way, the length tells the asker so.
func sendFile(w http.ResponseWriter, file *os.File, name string) error {
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	attach(w, name)
	w.Header().Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	_, _ = io.Copy(w, file)
	return nil
}

// sendZip sends the archives of some matches, and their replays. If that fails on the way, the
// connection is broken, so that no client takes a part for the whole.
func sendZip(w http.ResponseWriter, name string, matches []*node.Match) {
	attach(w, names.File(name)+".zip")
	z := zip.NewWriter(w)
	for _, m := range matches {
		aired := map[string]bool{}
		for _, r := range m.Status().Rounds {
			aired[absolute(m.ArchiveFile(r.Seat, r.Number))] = hasReplay(r)
		}
		for _, archive := range archives(m) {
			if zipRound(z, names.File(m.Name()), archive, aired[archive]) != nil {
				panic(http.ErrAbortHandler)
			}
		}
	}
	_ = z.Close() // the asker has hung up
}

func zipRound(z *zip.Writer, folder, archive string, withReplay bool) error {
	add := func(name string, write func(io.Writer) error) error {
		w, err := z.CreateHeader(&zip.FileHeader{Name: path.Join(folder, name), Modified: time.Now()})
		if err != nil {
			return err
		}
		return write(w)
	}
	addFile := func(from string) error {
		file, err := os.Open(from)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return add("archive/"+filepath.Base(from), func(w io.Writer) error { _, err := io.Copy(w, file); return err })
	}
	if err := addFile(archive); err != nil {
		return err
	}
	if !withReplay {
		if err := addFile(archive + ".void"); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	// One damaged archive must not keep the organiser from saving the rest.
	replay, err := replays.Open(archive)
	if err == nil {
		defer func() { _ = replay.Close() }()
		err = add("replays/"+markIncomplete(replay), replay.Write)
	}
	if err == nil || errors.Is(err, node.ErrIncomplete) {
		return nil
	}
	note := func(w io.Writer) error { _, failed := io.WriteString(w, err.Error()+"\n"); return failed }
	return add("replays/"+strings.TrimSuffix(filepath.Base(archive), replays.ArchiveExtension)+"-failed.txt", note)
}

func markIncomplete(replay *replays.Replay) string {
	if replay.Report.Problem == "" {
		return replay.Path()
	}
	folder, name := path.Split(replay.Path())
	return folder + replaycache.IncompleteMark + name
}

func hasReplay(r node.Round) bool { return r.State == node.Whole || r.State == node.Incomplete }

// backup sends a zip file. If that fails on the way, the connection is broken, so that no
// client takes a part for the whole.
func (a *administration) backup(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/zip")
	w.Header().Set("Content-Disposition", `attachment; filename="delaycast-backup.zip"`)
	if a.host.Backup(patientWriter{w}) != nil { // the host has logged why
		panic(http.ErrAbortHandler)
	}
}

// A patientWriter allows any length, as long as the client keeps reading.
type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(transferTime))
	return w.ResponseWriter.Write(p)
}
