package config

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
)

// An Identity is the key and the ports of a node that tickets name: the host, a relay
// or a front. They outlast a restart, and one process at a time may have them.
type Identity struct {
	cfg    Config
	Path   string
	lock   *flock.Flock
	Key    ed25519.PrivateKey
	Stored pb.Identity
}

// OpenIdentity loads name.key from the folder, and makes one if create is true.
func OpenIdentity(cfg Config, name, role string, create bool) (*Identity, error) {
	id := &Identity{cfg: cfg, Path: filepath.Join(cfg.Dir, name+".key"), lock: flock.New(filepath.Join(cfg.Dir, name+".lock"))}
	if locked, err := id.lock.TryLock(); err != nil {
		return nil, cfg.DiskError(err)
	} else if !locked {
		return nil, fmt.Errorf("another %s is running on %s: stop it, or give this one its own folder", role, cfg.Dir)
	}
	err := statefile.Load(id.Path, &id.Stored)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !create:
		err = fmt.Errorf("%s is missing, and the matches beside it need it: restore it, or start afresh in another folder", id.Path)
	case errors.Is(err, fs.ErrNotExist):
		id.Stored.Key, err = make([]byte, ed25519.SeedSize), nil
		rand.Read(id.Stored.Key)
	case err == nil && len(id.Stored.Key) != ed25519.SeedSize:
		err = fmt.Errorf("%s holds no key: restore it from a backup", id.Path)
	}
	if err != nil {
		_ = id.Close() // the first error is the one to report
		return nil, err
	}
	id.Key = ed25519.NewKeyFromSeed(id.Stored.Key)
	return id, nil
}

// Public returns the key by which tickets name the node.
func (id *Identity) Public() ed25519.PublicKey { return ed25519.PublicKey(id.Key[ed25519.SeedSize:]) }

func (id *Identity) listenedBefore() bool {
	return len(id.Stored.Bound) > 0 && slices.Equal(id.Stored.Asked, id.cfg.Listen)
}

// NewNode takes "any free port" to mean the one that it got last time.
func (id *Identity) NewNode(role gossip.Role, port int) (*gossip.Node, error) {
	cfg := id.cfg
	if id.listenedBefore() && len(cfg.Listen) > 0 {
		cfg.Listen = id.Stored.Bound
	}
	return cfg.NewNode(role, id.Key, port)
}

// Listen opens the node's ports, and saves the identity.
func (id *Identity) Listen(n *gossip.Node) error {
	if err := n.Listen(); err != nil {
		return err
	}
	if id.cfg.MapPorts && !n.AwaitMapping() {
		id.cfg.Logger.Warn("No router has mapped a port. Forward one by hand, and announce its address.")
	}
	if id.listenedBefore() {
		return nil
	}
	id.Stored.Asked, id.Stored.Bound = id.cfg.Listen, n.Listening()
	if err := statefile.Save(id.Path, &id.Stored); err != nil {
		return id.cfg.DiskError(err)
	}
	return nil
}

// Close lets another process have the identity.
func (id *Identity) Close() error { return id.lock.Unlock() }
