package pages

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

var (
	//go:embed page.html
	frame string
	//go:embed problem.html
	problem string
	//go:embed static
	static embed.FS
)

// The system's own table is not to be trusted: some Windows machines call a script
// text/plain, which a browser then refuses to run.
var types = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

// Page serves the page whose script and style sheet have that name.
func Page(name, role string) http.Handler {
	return file("text/html; charset=utf-8", []byte(strings.NewReplacer("{page}", name, "{role}", role).Replace(frame)))
}

// Problem answers a person with one of the node's messages, which start in lower case.
func Problem(w http.ResponseWriter, r *http.Request, status int, message string) {
	// The way back is relative, since a proxy may serve the pages under a path of its own.
	root := "./" + strings.Repeat("../", max(strings.Count(r.URL.EscapedPath(), "/")-1, 0))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = strings.NewReplacer("{root}", root, "{message}", html.EscapeString(message)).WriteString(w, problem) // the asker has hung up
}

// Files serves scripts and style sheets, on a pattern with the wildcard {file...}.
func Files() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler, ok := files()[r.PathValue("file")]; ok {
			handler.ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
}

var files = sync.OnceValue(func() map[string]http.Handler {
	handlers := map[string]http.Handler{}
	// What is embedded can always be read.
	shared, _ := fs.Glob(static, "static/*")
	own, _ := fs.Glob(static, "static/*/*")
	for _, name := range append(shared, own...) {
		if kind, ok := types[path.Ext(name)]; ok {
			data, _ := static.ReadFile(name)
			handlers[strings.TrimPrefix(name, "static/")] = file(kind, data)
		}
	}
	return handlers
})

func file(kind string, data []byte) http.Handler {
	sum := sha256.Sum256(data)
	tag := fmt.Sprintf(`"%x"`, sum[:12])
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", kind)
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", tag)
		r.Header.Del("Range") // a long list of ranges is work, and no file needs one
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	})
}
