package peerport

import (
	"net/http"
	"testing"
)

func TestOnlyAProxyNearbyIsBelievedAndNobodyIsLocal(t *testing.T) {
	for _, c := range []struct{ caller, forwarded, want string }{
		{"44.0.0.1:9", "44.0.0.2", "44.0.0.1"},
		{"127.0.0.1:9", "44.0.0.2, 44.0.0.3", "44.0.0.3"},
		{"[::1]:9", "44.0.0.2, 192.168.1.2", stranger.String()},
		{"10.0.0.1:9", "", stranger.String()},
		{"127.0.0.1:9", "::ffff:127.0.0.1", stranger.String()},
	} {
		if got := addressOf(&http.Request{RemoteAddr: c.caller, Header: http.Header{"X-Forwarded-For": {c.forwarded}}}); got.String() != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
