package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/delaycast/delaycast/simnet/testkit"
)

// patience only keeps a broken test from hanging.
const patience = 90 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func findBrowser(t *testing.T) string {
	if path := os.Getenv("DELAYCAST_BROWSER"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no browser: install Chromium, or name it in DELAYCAST_BROWSER")
	return ""
}

// A tab has a browser to itself, so it always has the keyboard.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// newTab fails its test if a script throws, or if the browser logs an error other
// than a refused request or one that holds an expected text.
func newTab(t *testing.T, expected ...string) tab {
	t.Parallel()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findBrowser(t)), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.WindowSize(1280, 900), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		listening.Wait()
	})
	must(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			harmless := m.Source == "network" || slices.ContainsFunc(expected, func(text string) bool { return strings.Contains(m.Text, text) })
			if (m.IsException() || m.Type == chromedp.ConsoleError) && !harmless {
				t.Errorf("the browser says: %v", m)
			}
		}
	})
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	must(t, err)
	_, err = chromedp.CallBrowser(ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: browser.PermissionSettingGranted,
	})
	must(t, err)
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

func (b tab) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// text returns the value of a JavaScript expression, which may await, as a string.
func (b tab) text(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	const lookUps = `const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];`
	return chromedp.Run(ctx, chromedp.Evaluate[string]("(async () => {"+lookUps+"return String("+expression+")})()", chromedp.EvalAwaitPromise))
}

// until waits for an expression to be true. It may throw meanwhile.
func (b tab) until(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		value, err := b.text("Boolean(" + expression + ")")
		if value == "true" {
			return
		}
		if time.Since(began) > patience {
			page, _ := b.text("document.body.innerText")
			b.t.Fatalf("never true (%v): %s\nThe page says:\n%s", err, expression, page)
		}
	}
}

// shows waits until something that the selector finds holds a text.
func (b tab) shows(selector, text string) {
	b.t.Helper()
	b.until("$$(%q).some((e) => e.textContent.includes(%q))", selector, text)
}

// reach presses Tab until the control with that label has the focus.
func (b tab) reach(label string) {
	b.t.Helper()
	const labelled = `((e) => (e.ariaLabel ?? e.textContent) === %q)`
	b.until(`$$("a, button, input").some(`+labelled+`)`, label)
	for range 100 {
		if at, _ := b.text(fmt.Sprintf(labelled+"(document.activeElement)", label)); at == "true" {
			return
		}
		b.keys("\t")
	}
	b.t.Fatalf("Tab does not reach %q", label)
}

func (b tab) press(label string) {
	b.t.Helper()
	b.reach(label)
	b.keys("\r")
}

func (b tab) keys(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// isSound wants of a page what is wanted of all: it fits a phone, has loaded nothing
// from elsewhere, and has made no element of the tests' markup.
func (b tab) isSound() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 740))
	b.until(`innerWidth === 360 && document.documentElement.scrollWidth <= 360`)
	b.picture("phone")
	b.do(chromedp.EmulateViewport(1280, 900))
	b.picture("desk")
	b.until(`performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin + "/")) && !$("u")`)
}

// picture saves what is on the screen in the folder DELAYCAST_PICTURES, if that is set.
func (b tab) picture(size string) {
	b.t.Helper()
	if folder := os.Getenv("DELAYCAST_PICTURES"); folder != "" {
		_, _, line, _ := runtime.Caller(2)
		png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", b.t.Name(), line, size)), png, 0o666))
	}
}

// saves presses a control, and returns the file that the browser saves under a name.
func (b tab) saves(label, name string) []byte {
	b.t.Helper()
	folder := b.t.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder})
	must(b.t, err)
	b.press(label)
	var data []byte
	testkit.Eventually(b.t, patience, name+" to be saved", func() bool {
		data, err = os.ReadFile(filepath.Join(folder, name))
		return err == nil && len(data) > 0
	})
	return data
}
