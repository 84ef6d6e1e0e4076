package node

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

// An identity is the key and the ports of a node that tickets name: the host or a
// relay. They outlast a restart, and one process at a time may have them.
type identity struct {
	cfg    Config
	path   string
	lock   *flock.Flock
	key    ed25519.PrivateKey
	stored pb.Identity
}

// openIdentity loads name.key from the folder, and makes one if create is true.
func openIdentity(cfg Config, name, role string, create bool) (*identity, error) {
	id := &identity{cfg: cfg, path: filepath.Join(cfg.Dir, name+".key"), lock: flock.New(filepath.Join(cfg.Dir, name+".lock"))}
	if locked, err := id.lock.TryLock(); err != nil {
		return nil, cfg.diskError(err)
	} else if !locked {
		return nil, fmt.Errorf("another %s is running on %s: stop it, or give this one its own folder", role, cfg.Dir)
	}
	err := statefile.Load(id.path, &id.stored)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !create:
		err = fmt.Errorf("%s is missing, and the matches beside it need it: restore it, or start afresh in another folder", id.path)
	case errors.Is(err, fs.ErrNotExist):
		id.stored.Key, err = make([]byte, ed25519.SeedSize), nil
		rand.Read(id.stored.Key)
	case err == nil && len(id.stored.Key) != ed25519.SeedSize:
		err = fmt.Errorf("%s holds no key: restore it from a backup", id.path)
	}
	if err != nil {
		_ = id.close() // the first error is the one to report
		return nil, err
	}
	id.key = ed25519.NewKeyFromSeed(id.stored.Key)
	return id, nil
}

func (id *identity) public() ed25519.PublicKey { return ed25519.PublicKey(id.key[ed25519.SeedSize:]) }

func (id *identity) listenedBefore() bool {
	return len(id.stored.Bound) > 0 && slices.Equal(id.stored.Asked, id.cfg.Listen)
}

// newNode takes "any free port" to mean the one that it got last time.
func (id *identity) newNode(role gossip.Role, port int) (*gossip.Node, error) {
	cfg := id.cfg
	if id.listenedBefore() && len(cfg.Listen) > 0 {
		cfg.Listen = id.stored.Bound
	}
	return cfg.newNode(role, id.key, port)
}

// listen opens the node's ports, and saves the identity.
func (id *identity) listen(n *gossip.Node) error {
	if err := n.Listen(); err != nil {
		return err
	}
	if id.cfg.MapPorts && !n.AwaitMapping() {
		id.cfg.Logger.Warn("No router has mapped a port. Forward one by hand, and announce its address.")
	}
	if id.listenedBefore() {
		return nil
	}
	id.stored.Asked, id.stored.Bound = id.cfg.Listen, n.Listening()
	if err := statefile.Save(id.path, &id.stored); err != nil {
		return id.cfg.diskError(err)
	}
	return nil
}

func (id *identity) close() error { return id.lock.Unlock() }
