package console

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestUnreadStreamHoldsUpNothingAndCountsWhatItDrops(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			const sent = 5000
			r, w := io.Pipe()
			c := Open(w, w, asJSON)
			c.Event("first", nil, "first")
			c.Post("ticket", "ticket")
			for i := range sent {
				c.Logger().Info(fmt.Sprint("chatter ", i, strings.Repeat(".", 1000)))
			}
			c.Fail("last words", 1)
			go func() {
				c.Close()
				_ = w.Close()
			}()
			// A slow reader is waited for, however long it takes in all.
			var got strings.Builder
			for lines := bufio.NewScanner(r); lines.Scan(); time.Sleep(time.Second) {
				got.WriteString(lines.Text() + "\n")
			}
			text, dropped := got.String(), 0
			for _, m := range regexp.MustCompile(`nobody was reading: (\d+)`).FindAllStringSubmatch(text, -1) {
				n, _ := strconv.Atoi(m[1])
				dropped += n
			}
			kept := strings.Count(text, "chatter") + min(strings.Count(text, "first"), 1)
			if dropped == 0 || kept+dropped != sent+1 || len(text) > maxSpooled+piece {
				t.Errorf("%d messages in %d bytes came, and %d were dropped", kept, len(text), dropped)
			}
			if !strings.Contains(text, "ticket") || !strings.Contains(text[len(text)-50:], "last words") {
				t.Errorf("the result or the last words are lost: it ends in %q", text[len(text)-50:])
			}
		})
	}
}

func TestUnreadResultsHoldUpNeitherMessagesNorTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		var messages strings.Builder
		c := Open(w, &messages, false)
		failed := make(chan error)
		go func() { failed <- c.Result(nil, "result") }()
		synctest.Wait()
		c.Event("step", nil, "message")
		began := time.Now()
		if c.Close(); messages.String() != "message\n" || time.Since(began) != flushTimeout {
			t.Errorf("got %q after %v", messages.String(), time.Since(began))
		}
		if _ = r.Close(); <-failed == nil {
			t.Error("a result that nobody took is no error")
		}
	})
}
