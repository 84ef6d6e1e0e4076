package web

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

const loopback = "127.0.0.1"

// splitAddr reads HOST:PORT, :PORT or PORT.
func splitAddr(addr string) (host, port string, err error) {
	port = addr
	if strings.Contains(addr, ":") {
		host, port, err = net.SplitHostPort(addr)
	}
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil || strings.ContainsAny(host, "/ ") {
		return "", "", invalid("%q is not an address: write PORT or HOST:PORT, as in 8080 or 127.0.0.1:8080", addr)
	}
	return host, port, nil
}

// listen opens addr, on the host otherwise if it names none. The URL works from
// this machine.
func listen(addr, otherwise string) (_ net.Listener, url string, _ error) {
	host, port, err := splitAddr(addr)
	if err != nil {
		return nil, "", err
	}
	host = cmp.Or(host, otherwise)
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		}
		return nil, "", fmt.Errorf("cannot serve at %q: %w; choose a free port, on an address of this machine", addr, err)
	}
	if ip, err := netip.ParseAddr(host); host == "" || err == nil && ip.IsUnspecified() {
		host = loopback
	}
	return listener, "http://" + net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)) + "/", nil
}

// ownName reports whether a Host header is one that no stranger's DNS can point
// here: an IP address, localhost, or the name that the user gave.
func ownName(header, given string) bool {
	name, _, err := net.SplitHostPort(header)
	if err != nil {
		name = strings.TrimSuffix(strings.TrimPrefix(header, "["), "]")
	}
	_, err = netip.ParseAddr(name)
	return err == nil || strings.EqualFold(name, "localhost") || given != "" && strings.EqualFold(name, given)
}
