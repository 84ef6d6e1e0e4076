package node

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/assetpb"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/shelf"
)

const (
	assetsKey    = "assets"
	assetsFolder = "assets"

	maxAssets     = 2000
	maxAssetName  = 200
	maxAssetTotal = 16 << 30
	// keepAssetBytes bounds the cache, beyond the assets that are in use.
	keepAssetBytes = 4 << 30
)

// An Asset is a file that spectators need, such as a map or a mod.
type Asset struct {
	// Name is its file name, without a folder.
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Hash names its contents, in hexadecimal.
	Hash string `json:"hash"`
	// Held is how many of its bytes have been fetched or found in the cache.
	Held int64 `json:"held"`
	// Path is its file in the cache, once that is whole. It must not be changed.
	Path string `json:"path,omitempty"`
	// Problem says why it cannot be had.
	Problem string `json:"problem,omitempty"`
}

// A listedAsset is an entry of the match log's list. One with a flaw has no pieces.
type listedAsset struct {
	name string
	id   shelf.ID
	flaw error
}

// listedAssets returns the log's list, and a channel that is closed when the log changes.
func listedAssets(net *gossip.Match) ([]listedAsset, <-chan struct{}) {
	facts, changed := net.Log().Facts()
	for _, f := range facts {
		if f.Key == assetsKey {
			return readAssets(f.Value), changed
		}
	}
	return nil, changed
}

func readAssets(value []byte) []listedAsset {
	var fact assetpb.AssetsFact
	if proto.Unmarshal(value, &fact) != nil {
		return nil
	}
	var list []listedAsset
	var rules assetRules
	for _, a := range fact.Assets[:min(len(fact.Assets), maxAssets)] {
		l := listedAsset{name: names.Line(a.Name), flaw: errors.New("its hash is malformed")}
		if size := int64(min(a.Size, shelf.MaxSize+1)); len(a.Root) == len(l.id.Root) {
			l.id, l.flaw = shelf.ID{Root: [32]byte(a.Root), Size: size}, rules.admit(a.Name, size)
		}
		list = append(list, l)
	}
	return list
}

func assetIDs(list []listedAsset) []shelf.ID {
	var ids []shelf.ID
	for _, a := range list {
		if a.flaw == nil {
			ids = append(ids, a.id)
		}
	}
	return ids
}

// assetRules are what the host asks of its files, and a spectator of the host.
type assetRules struct {
	names map[string]bool
	total int64
}

// admit adds an asset to a match's, or says what is wrong with it.
func (r *assetRules) admit(name string, size int64) error {
	// A game looks for the exact name, so one that would need escaping is refused.
	plain := strings.ReplaceAll(name, "%", "_")
	folded := strings.ToLower(strings.ToUpper(norm.NFC.String(name)))
	switch {
	case name == "" || len(name) > maxAssetName:
		return fmt.Errorf("its name must have from 1 to %d bytes", maxAssetName)
	case !utf8.ValidString(name) || names.Line(name) != name || names.File(plain) != plain:
		return errors.New("its name is not that of an ordinary file on every system")
	case r.names[folded]:
		return errors.New("another asset has the same name")
	case size > shelf.MaxSize:
		return errors.New("it is over 2 GiB")
	case r.total+size > maxAssetTotal:
		return fmt.Errorf("it takes the match's assets over %d GiB", maxAssetTotal>>30)
	}
	if r.names == nil {
		r.names = map[string]bool{}
	}
	r.names[folded], r.total = true, r.total+size
	return nil
}

// someOf lists the first few of many things.
func someOf(things []string, between string) string {
	const shown = 3
	if len(things) > shown {
		return fmt.Sprintf("%s%sand %d more", strings.Join(things[:shown], between), between, len(things)-shown)
	}
	return strings.Join(things, between)
}
