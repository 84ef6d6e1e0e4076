package rounds

import "github.com/delaycast/delaycast/simnet/internal/harness"

// A scene has the steps that only this package's tests take.
type scene struct{ *harness.Scene }
