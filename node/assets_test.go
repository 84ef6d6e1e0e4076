package node

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delaycast/delaycast/node/internal/assetpb"
	"github.com/delaycast/delaycast/node/internal/shelf"
)

func assetsFact(size uint64, names ...string) []byte {
	var fact assetpb.AssetsFact
	for _, name := range names {
		fact.Assets = append(fact.Assets, &assetpb.Asset{Name: name, Size: size, Root: make([]byte, 32)})
	}
	return marshal(&fact)
}

func TestHostileAssetsHarmOnlyThemselves(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../x", "/etc/x", `..\x`, "c:x", ".profile", "NUL.txt", "a\nb", "x ", "GOOD 100%.MAP", strings.Repeat("x", 201)} {
		if list := readAssets(assetsFact(1, "good 100%.map", name, "карта")); list[0].flaw != nil || list[1].flaw == nil || list[2].flaw != nil {
			t.Errorf("%q: %+v", name, list)
		}
	}
	for _, size := range []uint64{shelf.MaxSize + 1, 1 << 63} {
		if readAssets(assetsFact(size, "big"))[0].flaw == nil {
			t.Errorf("a size of %d is accepted", size)
		}
	}
}

func FuzzAssetsFact(f *testing.F) {
	f.Add(assetsFact(1<<20, "a.map", "../b"))
	f.Fuzz(func(t *testing.T, value []byte) {
		list := readAssets(value)
		shelf.New("nowhere", assetIDs(list))
		for _, a := range list {
			if a.flaw == nil && (!filepath.IsLocal(a.name) || filepath.Base(a.name) != a.name || a.id.Size < 0) {
				t.Errorf("%+v is accepted", a)
			}
		}
	})
}

func TestOversizedAssetIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, shelf.MaxSize+1)); err != nil {
		t.Skip(err)
	}
	if err := (Settings{Assets: []string{path}}).Check("final"); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), "2 GiB") {
		t.Errorf("got %v", err)
	}
}
