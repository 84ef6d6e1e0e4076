package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/testhost"
)

const windowsCompiler = "x86_64-w64-mingw32-gcc"

// built is the folder of the library and the programs.
var built string

func TestMain(m *testing.M) {
	var err error
	if built, err = os.MkdirTemp("", "libdelaycast"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(built) }()
	m.Run()
}

var buildLibrary = sync.OnceValue(func() error {
	// The test cache knows only of the files that this process looks at.
	if err := filepath.Walk(".", func(_ string, _ fs.FileInfo, err error) error { return err }); err != nil {
		return err
	}
	name, env := "libdelaycast.so", []string{"CGO_ENABLED=1"}
	if *testhost.Wine {
		name, env = "libdelaycast.dll", append(env, "GOOS=windows", "CC="+windowsCompiler)
	}
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-buildmode=c-shared", "-o", filepath.Join(built, name), ".")
	cmd.Env = append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
})

// needLibrary builds the library, or skips the test if a tool for it is missing.
func needLibrary(t testing.TB, tools ...string) {
	t.Helper()
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("the C library is tested on Linux, without -short")
	}
	for _, tool := range append(tools, "gcc") {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("install %s to run this test", tool)
		}
	}
	must(t, buildLibrary())
}

// A program is the start of a command line.
type program []string

func compileC(t testing.TB, source string) program {
	t.Helper()
	needLibrary(t)
	compiler, p := program{"gcc"}, program{filepath.Join(built, filepath.Base(source)+".exe")}
	out := p[0]
	if *testhost.Wine {
		compiler, p = program{windowsCompiler, "-static-libgcc"}, program{"wine", out}
	}
	compiler.run(t, "", "-std=c11", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I.", source, "-o", out, "-L"+built, "-ldelaycast",
		"-Wl,-Bstatic", "-lpthread", "-Wl,-Bdynamic")
	return p
}

// patience only keeps a hang from taking the whole test binary with it.
func patience(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func (p program) command(t testing.TB, ticket string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(patience(t), p[0], append(p[1:len(p):len(p)], args...)...)
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+built, "DELAYCAST_TICKET="+ticket, "WINEDEBUG=-all")
	cmd.Stderr = t.Output()
	return cmd
}

// run returns what the program prints, which must succeed.
func (p program) run(t testing.TB, ticket string, args ...string) string {
	t.Helper()
	out, err := p.command(t, ticket, args...).Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", p, err, out)
	}
	return strings.ReplaceAll(string(out), "\r\n", "\n")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
