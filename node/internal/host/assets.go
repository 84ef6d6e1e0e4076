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
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/shelf"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

func (s *session) assetsDir() string { return filepath.Join(s.Dir, assets.Folder) }

// serveAssets serves the listed assets. One that is lost does not stop the match.
func (s *session) serveAssets() {
	list, _ := assets.List(s.Net)
	if len(list) == 0 {
		return
	}
	files := shelf.New(s.assetsDir(), assets.IDs(list))
	missing := files.Trust()
	var lost []string
	for _, a := range list {
		if slices.Contains(missing, a.ID) {
			lost = append(lost, a.Name)
		}
	}
	if len(lost) > 0 {
		s.Logger.Warn("The host has lost its copy of some assets. Resume the match with all its assets to restore them.", "assets", names.Some(lost, ", "))
	}
	s.Net.ServeAssets(files)
}

// openAssets gives a new match its assets, or checks and repairs those of an old one.
func (s *session) openAssets(files []string) error {
	listed, _ := assets.List(s.Net)
	// A match is new until it has tickets. The folder marks one that was interrupted.
	_, noTickets := os.Stat(s.handle.TicketFile(ticket.Ticket{Kind: ticket.Watch}))
	_, noFolder := os.Stat(s.assetsDir())
	fresh := len(listed) == 0 && (noTickets != nil || noFolder == nil)
	if fresh {
		if err := errors.Join(os.RemoveAll(s.assetsDir()), os.MkdirAll(s.assetsDir(), 0o700)); err != nil {
			return s.handle.host.cfg.DiskError(err)
		}
	}
	var asked []assets.Listed
	var paths []string
	for _, path := range files {
		if slices.Contains(paths, path) {
			continue
		}
		id, err := shelf.Identify(s.Tasks.Context(), path)
		if err != nil {
			return assets.Unreadable(path, err)
		}
		asked, paths = append(asked, assets.Listed{Name: filepath.Base(path), ID: id}), append(paths, path)
	}
	if found := assets.Differences(listed, asked); !fresh && len(found) > 0 {
		return fault.Invalid("the match %q exists %s: resume it with its own assets or with none named, or give the new match another name",
			s.Terms.Name, names.Some(found, ", "))
	}
	for i, a := range asked {
		if err := shelf.Import(s.Tasks.Context(), s.assetsDir(), paths[i], a.ID); errors.Is(err, shelf.ErrChanged) {
			return fault.Invalid("the asset %q changed while it was being copied: try again once it is finished", paths[i])
		} else if err != nil {
			return s.handle.host.cfg.DiskError(err)
		}
	}
	if fresh {
		if err := s.publishAssets(asked); err != nil {
			return err
		}
	}
	s.serveAssets()
	return nil
}

func (s *session) publishAssets(list []assets.Listed) error {
	var fact assetpb.AssetsFact
	for _, a := range list {
		fact.Assets = append(fact.Assets, &assetpb.Asset{Name: a.Name, Size: uint64(a.ID.Size), Root: a.ID.Root[:]})
	}
	var b store.Batch
	b.Publish(gossip.Fact{Key: assets.Key, Value: pb.Marshal(&fact)})
	return s.Writer.Commit(&b)
}
