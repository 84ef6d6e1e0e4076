package assets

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
	// Key is that of the list in the match log.
	Key = "assets"
	// Folder is where the files are, within a state folder or a match's.
	Folder = "assets"

	maxAssets     = 2000
	maxAssetName  = 200
	maxAssetTotal = 16 << 30
	// keepAssetBytes bounds the cache, beyond the assets that are in use.
	keepAssetBytes = 4 << 30
)

// A Listed is an entry of the match log's list. One with a flaw has no pieces.
type Listed struct {
	Name string
	ID   shelf.ID
	flaw error
}

// List returns the log's list, and a channel that is closed when the log changes.
func List(net *gossip.Match) ([]Listed, <-chan struct{}) {
	value, changed := net.Log().Value(Key)
	return read(value), changed
}

func read(value []byte) []Listed {
	var fact assetpb.AssetsFact
	if proto.Unmarshal(value, &fact) != nil {
		return nil
	}
	var list []Listed
	var rules rules
	for _, a := range fact.Assets[:min(len(fact.Assets), maxAssets)] {
		l := Listed{Name: names.Line(a.Name), flaw: errors.New("its hash is malformed")}
		if size := int64(min(a.Size, shelf.MaxSize+1)); len(a.Root) == len(l.ID.Root) {
			l.ID, l.flaw = shelf.ID{Root: [32]byte(a.Root), Size: size}, rules.admit(a.Name, size)
		}
		list = append(list, l)
	}
	return list
}

// IDs returns those of the entries without a flaw.
func IDs(list []Listed) []shelf.ID {
	var ids []shelf.ID
	for _, a := range list {
		if a.flaw == nil {
			ids = append(ids, a.ID)
		}
	}
	return ids
}

// rules are what the host asks of its files, and a spectator of the host.
type rules struct {
	names map[string]bool
	total int64
}

// admit adds an asset to a match's, or says what is wrong with it.
func (r *rules) admit(name string, size int64) error {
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
