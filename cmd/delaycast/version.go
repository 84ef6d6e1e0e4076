package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
)

// version is set in a release by -ldflags "-X main.version=v1.2.3".
var version string

func printVersion(a *cli.App) error {
	name := version
	if info, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = info.Main.Version
	}
	if name == "" {
		name = "(devel)"
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	return a.Console.Result(map[string]string{"version": name, "go": runtime.Version(), "platform": platform},
		fmt.Sprintf("delaycast %s %s %s", name, runtime.Version(), platform))
}
