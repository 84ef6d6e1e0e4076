package node

import (
	"log/slog"
	"net"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
)

// Config is what every role needs. The zero value is ready to use.
type Config struct {
	// Dir holds the node's state; [DefaultDir] if empty. Any number of players and
	// spectators may share one, beside at most one host.
	Dir string
	// Listen holds multiaddrs. The default is QUIC and TCP on every interface, at
	// port 7347 for a host, 7348 for a relay, 7349 for a front and any free port otherwise.
	Listen []string
	// Announce holds the multiaddrs that others should dial, such as a DNS name or
	// a forwarded port, if they are not those of Listen.
	Announce []string
	// MaxUpload caps what the node serves to spectators, in bytes a second; 0 is no cap.
	MaxUpload int64
	// MapPorts asks the router, with UPnP or NAT-PMP, to forward the node's ports.
	MapPorts bool
	// LAN announces the node on the local network with mDNS, and finds peers there.
	// A player ignores it: its coming and going would give the game's away.
	LAN bool
	// Via names up to four fronts for a host that cannot be dialled. Its tickets then lead
	// through them, and hold no address of its own but those of Announce. Other roles ignore it.
	Via []FrontTicket
	// Browsers lets web pages call a host, a relay or a front. Set it to Transports of package
	// gossip/browsers, which adds 4 MB to a program. Other roles ignore it.
	Browsers gossip.Browsers
	// Behind is a spectator's own delay on top of the match's, of up to an hour. Its viewers
	// and its status keep to it; its chat does not.
	Behind time.Duration
	// Logger hears what a user would want to know, and never a secret. Nothing is
	// logged if it is nil.
	Logger *slog.Logger
	// Machine replaces the network, the clocks or the cache, for simulations.
	Machine Machine
}

// A Machine is what a node runs on. A nil field is the real thing.
type Machine struct {
	// ListenUDP opens a socket. A node that is given one uses no TCP.
	ListenUDP func(*net.UDPAddr) (net.PacketConn, error)
	// Uptime is the monotonic clock. It alone decides when keys are released.
	Uptime func() time.Duration
	// Now is the wall clock. It is used for dates and countdowns.
	Now func() time.Time
	// Cache returns an empty place for a play that a spectator or a relay receives.
	Cache func(*blocks.Play) blocks.Cache
}

// DefaultDir returns the folder "delaycast" in the user's own data folder.
func DefaultDir() (string, error) { return config.DefaultDir() }

func (c Config) internal() config.Config {
	return config.Config{
		Dir: c.Dir, Listen: c.Listen, Announce: c.Announce, MaxUpload: c.MaxUpload, MapPorts: c.MapPorts, LAN: c.LAN,
		Via:      each(c.Via, func(t FrontTicket) gossip.FrontTicket { return t.ticket }),
		Browsers: c.Browsers, Behind: c.Behind, Logger: c.Logger, Machine: config.Machine(c.Machine),
	}
}

// The kinds of error, for [errors.Is]. Each error's own text is one line that
// gives the cause and the remedy.
var (
	// ErrInvalid is a ticket, name, address or setting that cannot be used.
	ErrInvalid = fault.ErrInvalid
	// ErrUnreachable is a host, a relay or a peer that did not answer. Trying again may help.
	ErrUnreachable = fault.ErrUnreachable
	// ErrIncomplete is a play that is cut short or has a hole. What was put out
	// before this error is an exact prefix of what was recorded.
	ErrIncomplete = fault.ErrIncomplete
	// ErrVoid is the [ErrIncomplete] of a round that the organiser has struck out.
	ErrVoid = fault.ErrVoid
)
