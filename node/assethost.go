package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/assetpb"
	"github.com/delaycast/delaycast/node/internal/shelf"
)

// checkAssets reads no file, so that its refusal is quick.
func checkAssets(paths []string) error {
	if len(paths) > maxAssets {
		return invalid("%d assets are too many: a match has at most %d, so pack some into one file", len(paths), maxAssets)
	}
	var rules assetRules
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return unreadableAsset(path, err)
		}
		if !info.Mode().IsRegular() {
			return invalid("the asset %q is not a plain file: name each file, or pack them into one", path)
		}
		if err := rules.admit(filepath.Base(path), info.Size()); err != nil {
			return invalid("the asset %q cannot be used: %w; rename it, split it or leave it out", path, err)
		}
		f, err := os.Open(path)
		if err != nil {
			return unreadableAsset(path, err)
		}
		_ = f.Close() // nothing was read
	}
	return nil
}

func unreadableAsset(path string, err error) error {
	return invalid("cannot read the asset %q: %w; check its name and permissions", path, disk.Cause(err))
}

func (m *Match) assetsDir() string { return filepath.Join(m.dir, assetsFolder) }

// restoreAssets serves the listed assets. One that is lost does not stop the match.
func (m *Match) restoreAssets() error {
	list, _ := listedAssets(m.net)
	if len(list) == 0 {
		return nil
	}
	store := shelf.New(m.assetsDir(), assetIDs(list))
	missing := store.Trust()
	var lost []string
	for _, a := range list {
		if slices.Contains(missing, a.id) {
			lost = append(lost, a.name)
		}
	}
	if len(lost) > 0 {
		m.logger.Warn("The host has lost its copy of some assets. Resume the match with all its assets to restore them.", "assets", someOf(lost, ", "))
	}
	m.net.ServeAssets(store)
	return nil
}

// openAssets gives a new match its assets, or checks and repairs those of an old one.
func (m *Match) openAssets(s Settings) error {
	if len(s.Assets) == 0 {
		return nil
	}
	listed, _ := listedAssets(m.net)
	// A match is new until it has tickets. The folder marks one that was interrupted.
	_, noTickets := os.Stat(m.TicketFile(Ticket{kind: WatchTicket}))
	_, noFolder := os.Stat(m.assetsDir())
	fresh := len(listed) == 0 && (noTickets != nil || noFolder == nil)
	if fresh {
		if err := errors.Join(os.RemoveAll(m.assetsDir()), os.MkdirAll(m.assetsDir(), 0o700)); err != nil {
			return m.host.cfg.diskError(err)
		}
	}
	var asked []listedAsset
	var paths []string
	for _, path := range s.Assets {
		if slices.Contains(paths, path) {
			continue
		}
		id, err := shelf.Identify(m.tasks.Context(), path)
		if err != nil {
			return unreadableAsset(path, err)
		}
		asked, paths = append(asked, listedAsset{name: filepath.Base(path), id: id}), append(paths, path)
	}
	if found := assetDifferences(listed, asked); !fresh && len(found) > 0 {
		return invalid("the match %q exists %s: resume it with its own assets or with none named, or give the new match another name",
			m.Name(), someOf(found, ", "))
	}
	for i, a := range asked {
		if err := shelf.Import(m.tasks.Context(), m.assetsDir(), paths[i], a.id); errors.Is(err, shelf.ErrChanged) {
			return invalid("the asset %q changed while it was being copied: try again once it is finished", paths[i])
		} else if err != nil {
			return m.host.cfg.diskError(err)
		}
	}
	if fresh {
		if err := m.publishAssets(asked); err != nil {
			return m.host.cfg.diskError(err)
		}
	}
	return m.restoreAssets()
}

func (m *Match) publishAssets(list []listedAsset) error {
	var fact assetpb.AssetsFact
	for _, a := range list {
		fact.Assets = append(fact.Assets, &assetpb.Asset{Name: a.name, Size: uint64(a.id.Size), Root: a.id.Root[:]})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.publish(gossip.Fact{Key: assetsKey, Value: marshal(&fact)})
}

// assetDifferences says how a match's assets differ from those asked for, in any order.
func assetDifferences(listed, asked []listedAsset) []string {
	var found []string
	named := func(list []listedAsset, name string) int {
		return slices.IndexFunc(list, func(a listedAsset) bool { return a.name == name })
	}
	for _, a := range asked {
		if i := named(listed, a.name); i < 0 {
			found = append(found, fmt.Sprintf("without the asset %q", a.name))
		} else if listed[i].id != a.id {
			found = append(found, fmt.Sprintf("with other contents in the asset %q", a.name))
		}
	}
	for _, a := range listed {
		if named(asked, a.name) < 0 {
			found = append(found, fmt.Sprintf("with the further asset %q", a.name))
		}
	}
	return found
}
