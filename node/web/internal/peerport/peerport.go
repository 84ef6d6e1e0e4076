// Package peerport takes WebSockets to the host on the public port, for pages behind a proxy with
// TLS. It must not know what is said over them.
package peerport

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/coder/websocket"
)

// stranger stands for a page whose address is not known. It is one set aside for documentation.
var stranger = netip.MustParseAddr("192.0.2.1")

// Socket hands each WebSocket to accept. Any origin may call, since the page must then show a ticket.
func Socket(accept func(conn net.Conn, from netip.Addr) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_, _ = control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{}) // libp2p has its own
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
		if err == nil && !accept(websocket.NetConn(context.WithoutCancel(r.Context()), socket, websocket.MessageBinary), addressOf(r)) {
			_ = socket.CloseNow() // the page tries another way
		}
	}
}

// addressOf believes a proxy on our side of the router. It returns no local address, since
// those are trusted with the addresses of other local peers.
func addressOf(r *http.Request) netip.Addr {
	isPublic := func(ip netip.Addr) bool { return ip.IsGlobalUnicast() && !ip.IsPrivate() }
	if caller, _ := netip.ParseAddrPort(r.RemoteAddr); isPublic(caller.Addr().Unmap()) {
		return caller.Addr().Unmap()
	}
	chain := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	if ip, _ := netip.ParseAddr(strings.TrimSpace(chain[strings.LastIndexByte(chain, ',')+1:])); isPublic(ip.Unmap()) {
		return ip.Unmap().WithZone("")
	}
	return stranger
}
