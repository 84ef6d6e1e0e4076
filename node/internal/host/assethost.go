package host

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/assetpb"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/shelf"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

func (m *Match) assetsDir() string { return filepath.Join(m.dir, assets.Folder) }

// restoreAssets serves the listed assets. One that is lost does not stop the match.
func (m *Match) restoreAssets() error {
	list, _ := assets.List(m.net)
	if len(list) == 0 {
		return nil
	}
	store := shelf.New(m.assetsDir(), assets.IDs(list))
	missing := store.Trust()
	var lost []string
	for _, a := range list {
		if slices.Contains(missing, a.ID) {
			lost = append(lost, a.Name)
		}
	}
	if len(lost) > 0 {
		m.logger.Warn("The host has lost its copy of some assets. Resume the match with all its assets to restore them.", "assets", names.Some(lost, ", "))
	}
	m.net.ServeAssets(store)
	return nil
}

// openAssets gives a new match its assets, or checks and repairs those of an old one.
func (m *Match) openAssets(s ticket.Settings) error {
	if len(s.Assets) == 0 {
		return nil
	}
	listed, _ := assets.List(m.net)
	// A match is new until it has tickets. The folder marks one that was interrupted.
	_, noTickets := os.Stat(m.TicketFile(ticket.Ticket{Kind: ticket.Watch}))
	_, noFolder := os.Stat(m.assetsDir())
	fresh := len(listed) == 0 && (noTickets != nil || noFolder == nil)
	if fresh {
		if err := errors.Join(os.RemoveAll(m.assetsDir()), os.MkdirAll(m.assetsDir(), 0o700)); err != nil {
			return m.host.cfg.DiskError(err)
		}
	}
	var asked []assets.Listed
	var paths []string
	for _, path := range s.Assets {
		if slices.Contains(paths, path) {
			continue
		}
		id, err := shelf.Identify(m.tasks.Context(), path)
		if err != nil {
			return assets.Unreadable(path, err)
		}
		asked, paths = append(asked, assets.Listed{Name: filepath.Base(path), ID: id}), append(paths, path)
	}
	if found := assets.Differences(listed, asked); !fresh && len(found) > 0 {
		return fault.Invalid("the match %q exists %s: resume it with its own assets or with none named, or give the new match another name",
			m.Name(), names.Some(found, ", "))
	}
	for i, a := range asked {
		if err := shelf.Import(m.tasks.Context(), m.assetsDir(), paths[i], a.ID); errors.Is(err, shelf.ErrChanged) {
			return fault.Invalid("the asset %q changed while it was being copied: try again once it is finished", paths[i])
		} else if err != nil {
			return m.host.cfg.DiskError(err)
		}
	}
	if fresh {
		if err := m.publishAssets(asked); err != nil {
			return m.host.cfg.DiskError(err)
		}
	}
	return m.restoreAssets()
}

func (m *Match) publishAssets(list []assets.Listed) error {
	var fact assetpb.AssetsFact
	for _, a := range list {
		fact.Assets = append(fact.Assets, &assetpb.Asset{Name: a.Name, Size: uint64(a.ID.Size), Root: a.ID.Root[:]})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.publish(gossip.Fact{Key: assets.Key, Value: pb.Marshal(&fact)})
}
