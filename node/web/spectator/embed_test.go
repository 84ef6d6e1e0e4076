package spectator

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestTheModuleIsSmallAndForAnyOrigin(t *testing.T) {
	mux, answer, request := http.NewServeMux(), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/delaycast.js", nil)
	request.Header.Set("Accept-Encoding", "gzip, br")
	Routes(mux)
	mux.ServeHTTP(answer, request)
	h, size := answer.Header(), answer.Body.Len()
	if t.Logf("%d bytes, gzipped", size); size < 10_000 || size >= 250_000 || h.Get("Content-Encoding") != "gzip" || h.Get("Access-Control-Allow-Origin") != "*" {
		t.Errorf("the answer is %d, with %v", answer.Code, h)
	}
}
