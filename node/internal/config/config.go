package config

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

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// maxBehind bounds what a spectator keeps of the past in memory.
const maxBehind = time.Hour

// Config is node.Config.
type Config struct {
	Dir       string
	Listen    []string
	Announce  []string
	MaxUpload int64
	MapPorts  bool
	LAN       bool
	Via       []gossip.FrontTicket
	Browsers  gossip.Browsers
	Behind    time.Duration
	Logger    *slog.Logger
	Machine   Machine
}

// Machine is node.Machine.
type Machine struct {
	ListenUDP func(*net.UDPAddr) (net.PacketConn, error)
	Uptime    func() time.Duration
	Now       func() time.Time
	Cache     func(*blocks.Play) blocks.Cache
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

// Complete fills in the defaults and makes sure that the folder can be written.
func (c Config) Complete() (Config, error) {
	if c.MaxUpload < 0 {
		return c, fault.Invalid("an upload cap of %d is negative: give bytes a second, or 0 for no cap", c.MaxUpload)
	}
	if c.Behind < 0 || c.Behind > maxBehind {
		return c, fault.Invalid("a spectator cannot stay %v behind: choose up to an hour, and watch an older round from its start", c.Behind)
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
		return c, c.DiskError(err)
	}
	return c, nil
}

// DiskError says what a failure in the state folder means for the user.
func (c Config) DiskError(err error) error {
	if disk.Full(err) {
		return fmt.Errorf("the disk that holds %s is full: free some space (%w)", c.Dir, disk.Cause(err))
	}
	return fmt.Errorf("cannot write in %s: %w; choose a folder that you may write in", c.Dir, disk.Cause(err))
}

// NewNode returns a peer that does not listen yet. Without a key it gets a new one.
func (c Config) NewNode(role gossip.Role, key ed25519.PrivateKey, port int) (*gossip.Node, error) {
	if role != gossip.Host {
		c.Via = nil
	}
	n, err := gossip.NewNode(gossip.Config{
		Key: key, Listen: c.Listen, Port: port, Announce: c.Announce, MaxUpload: c.MaxUpload,
		Role: role, MapPorts: c.MapPorts, LAN: c.LAN && role != gossip.Player && role != gossip.Caster,
		ListenUDP: c.Machine.ListenUDP, Now: c.Machine.Now, Via: c.Via, OnFront: c.tellOfFront, Browsers: c.Browsers,
	})
	if errors.Is(err, gossip.ErrAddress) || errors.Is(err, gossip.ErrFronts) {
		return nil, fault.Invalid("%w", err)
	}
	return n, err
}

func (c Config) tellOfFront(addr string, trouble error) {
	if trouble == nil {
		c.Logger.Info("The front carries this host.", "front", addr)
		return
	}
	c.Logger.Warn("The front does not carry this host, so nobody can call through it. The host keeps trying.", "front", addr, "reason", trouble)
}

// The ports that are used unless others are named.
const (
	HostPort  = 7347
	RelayPort = 7348
	FrontPort = 7349
)

// JoinAs starts a node with a new identity in a ticket's match.
func (c Config) JoinAs(t ticket.Ticket, role gossip.Role) (*gossip.Node, *gossip.Match, error) {
	n, err := c.NewNode(role, nil, 0)
	if err != nil {
		return nil, nil, err
	}
	m, err := n.Join(t.MatchConfig(role))
	if err == nil {
		err = n.Listen()
	}
	if err == nil {
		err = m.Start()
	}
	if err != nil {
		_ = n.Close() // the first error is the one to report
		return nil, nil, err
	}
	return n, m, nil
}
