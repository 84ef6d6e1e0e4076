package node

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
)

// Config is what every role needs. The zero value is ready to use.
type Config struct {
	// Dir holds the node's state; [DefaultDir] if empty. Any number of players and
	// spectators may share one, beside at most one host.
	Dir string
	// Listen holds multiaddrs. The default is QUIC and TCP on every interface, at
	// port 7347 for a host, 7348 for a relay and any free port otherwise.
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
	// Logger hears what a user would want to know, and never a secret. Nothing is
	// logged if it is nil.
	Logger *slog.Logger
	// Machine replaces the network or the clocks, for simulations.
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
}

// DefaultDir returns the folder "delaycast" in the user's own data folder.
func DefaultDir() (string, error) {
	var base string
	var err error
	switch runtime.GOOS {
	case "windows":
		base, err = os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		base, err = os.UserConfigDir() // Application Support
	default:
		if base = os.Getenv("XDG_DATA_HOME"); !filepath.IsAbs(base) {
			base, err = os.UserHomeDir()
			base = filepath.Join(base, ".local", "share")
		}
	}
	if err != nil {
		return "", fmt.Errorf("there is no folder for delaycast's state (%w): name one", err)
	}
	return filepath.Join(base, "delaycast"), nil
}

// complete fills in the defaults and makes sure that the folder can be written.
func (c Config) complete() (Config, error) {
	if c.MaxUpload < 0 {
		return c, invalid("an upload cap of %d is negative: give bytes a second, or 0 for no cap", c.MaxUpload)
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.Machine.Now == nil {
		c.Machine.Now = time.Now
	}
	if c.Machine.Uptime == nil {
		start := time.Now()
		c.Machine.Uptime = func() time.Duration { return time.Since(start) }
	}
	if c.Dir == "" {
		var err error
		if c.Dir, err = DefaultDir(); err != nil {
			return c, err
		}
	}
	if err := disk.Probe(c.Dir); err != nil {
		return c, c.diskError(err)
	}
	return c, nil
}

// diskError says what a failure in the state folder means for the user.
func (c Config) diskError(err error) error {
	if disk.Full(err) {
		return fmt.Errorf("the disk that holds %s is full: free some space (%w)", c.Dir, disk.Cause(err))
	}
	return fmt.Errorf("cannot write in %s: %w; choose a folder that you may write in", c.Dir, disk.Cause(err))
}

func (c Config) newNode(role gossip.Role, key ed25519.PrivateKey, port int) (*gossip.Node, error) {
	n, err := gossip.NewNode(gossip.Config{
		Key: key, Listen: c.Listen, Port: port, Announce: c.Announce, MaxUpload: c.MaxUpload,
		Role: role, MapPorts: c.MapPorts, LAN: c.LAN && role != gossip.Player && role != gossip.Caster,
		ListenUDP: c.Machine.ListenUDP, Now: c.Machine.Now,
	})
	if errors.Is(err, gossip.ErrAddress) {
		return nil, invalid("%w", err)
	}
	return n, err
}
