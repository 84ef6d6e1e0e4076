package trial

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
)

// inBubble runs f in virtual time, in a program that need not be a test.
//
// synctest wants a T only to report failures to, and f reports none that way, so an
// empty one serves. The other way in, testing.Main, would parse the command line,
// print to standard output and exit the process. The tests come through here too,
// so a Go release that asks more of the T fails them.
func inBubble(f func() error) (err error) {
	defer func() {
		switch failure := recover(); {
		case failure == nil:
		case !strings.HasPrefix(fmt.Sprint(failure), "deadlock"):
			panic(failure)
		case err == nil:
			err = fmt.Errorf("a simulated node did not stop: %v", failure)
		}
	}()
	synctest.Test(new(testing.T), func(*testing.T) { err = f() })
	return err
}
