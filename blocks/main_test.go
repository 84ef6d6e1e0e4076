package blocks

import (
	"flag"
	"log"
	"testing"
)

// TestMain makes the property tests repeatable. Pass -rapid.seed=0 for a random seed.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
