package web

import (
	"net/http"
	"time"
)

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
