package assets

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delaycast/delaycast/node/internal/assetpb"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/shelf"
)

func assetsFact(size uint64, names ...string) []byte {
	var fact assetpb.AssetsFact
	for _, name := range names {
		fact.Assets = append(fact.Assets, &assetpb.Asset{Name: name, Size: size, Root: make([]byte, 32)})
	}
	return pb.Marshal(&fact)
}

func TestHostileAssetsHarmOnlyThemselves(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../x", "/etc/x", `..\x`, "c:x", ".profile", "NUL.txt", "a\nb", "x ", "GOOD 100%.MAP", strings.Repeat("x", 201)} {
		if list := read(assetsFact(1, "good 100%.map", name, "карта")); list[0].flaw != nil || list[1].flaw == nil || list[2].flaw != nil {
			t.Errorf("%q: %+v", name, list)
		}
	}
	for _, size := range []uint64{shelf.MaxSize + 1, 1 << 63} {
		if read(assetsFact(size, "big"))[0].flaw == nil {
			t.Errorf("a size of %d is accepted", size)
		}
	}
}

func FuzzAssetsFact(f *testing.F) {
	f.Add(assetsFact(1<<20, "a.map", "../b"))
	f.Fuzz(func(t *testing.T, value []byte) {
		list := read(value)
		shelf.New("nowhere", IDs(list))
		for _, a := range list {
			if a.flaw == nil && (!filepath.IsLocal(a.Name) || filepath.Base(a.Name) != a.Name || a.ID.Size < 0) {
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
	if err := Check([]string{path}); !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), "2 GiB") {
		t.Errorf("got %v", err)
	}
}
