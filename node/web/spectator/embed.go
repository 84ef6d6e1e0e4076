package spectator

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

//go:embed dist/*.js
var dist embed.FS

// Routes serves each script under its own name, to pages of any origin.
func Routes(mux *http.ServeMux) {
	scripts, _ := dist.ReadDir("dist") // what is embedded can always be read
	for _, script := range scripts {
		data, _ := dist.ReadFile("dist/" + script.Name())
		mux.Handle("GET /"+script.Name(), serve(data))
	}
}

func serve(plain []byte) http.HandlerFunc {
	packed := sync.OnceValue(func() []byte {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, _ = w.Write(plain) // a buffer never fails
		_ = w.Close()
		return out.Bytes()
	})
	sum := sha256.Sum256(plain)
	return func(w http.ResponseWriter, r *http.Request) {
		data, tag, h := plain, fmt.Sprintf("%x", sum[:12]), w.Header()
		if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			data, tag = packed(), tag+"-gzip"
			h.Set("Content-Encoding", "gzip")
		}
		h.Set("Content-Type", "text/javascript; charset=utf-8")
		h.Set("Cache-Control", "no-cache")
		h.Set("ETag", `"`+tag+`"`)
		h.Set("Vary", "Accept-Encoding")
		h.Set("Access-Control-Allow-Origin", "*")
		h.Set("Cross-Origin-Resource-Policy", "cross-origin")
		r.Header.Del("Range") // a long list of ranges is work, and no script needs one
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}
