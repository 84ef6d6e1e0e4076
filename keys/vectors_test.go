package keys

import (
	"encoding/hex"
	"testing"

	"github.com/delaycast/delaycast/simnet/testkit"
)

type hex32 [32]byte

func (h *hex32) UnmarshalText(text []byte) error {
	b, err := hex.DecodeString(string(text))
	copy(h[:], b)
	return err
}

func TestVectors(t *testing.T) {
	var v struct {
		Inputs struct {
			Seed, Salt, Secret hex32
			Length             uint64
		}
		Derived struct{ Commitment, Play, PlaySecret, Admission hex32 }
		Links   []struct {
			Name      string
			Valid     bool
			Number    uint64
			Link, Key hex32
		}
	}
	if testkit.ReadVectors(t, "..", &v); len(v.Links) == 0 {
		t.Fatal("there are no vectors")
	}
	holder, secret := FromSeed(v.Inputs.Seed, v.Inputs.Salt, v.Inputs.Length, 0), Secret(v.Inputs.Secret)
	if first, _ := holder.Link(0); first.Value != v.Derived.Commitment {
		t.Errorf("the commitment is %x", first.Value)
	}
	play := secret.ForPlay(v.Derived.Play)
	if play != Secret(v.Derived.PlaySecret) || secret.Admission() != v.Derived.Admission {
		t.Errorf("the play's secret is %x, and the admission key %x", play, secret.Admission())
	}
	for _, c := range v.Links {
		link := Link{c.Number, c.Link}
		err := FromCommitment(v.Derived.Commitment, v.Inputs.Salt, Bridge{}).Extend(link, c.Number)
		if own, _ := holder.Link(c.Number); (err == nil) != c.Valid || (own == link) != c.Valid || c.Valid && link.Key(play) != Key(c.Key) {
			t.Errorf("%s: got %v, the link %x and the key %x", c.Name, err, own.Value, link.Key(play))
		}
	}
}
