package main

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/testhost"
	"github.com/delaycast/delaycast/node"
)

// check runs a program from testdata against a new host.
func (p program) check(t testing.TB) (*testhost.Host, string) {
	t.Helper()
	host := testhost.Start(t, node.Settings{})
	return host, p.run(t, "", host.PlayerTicket, host.WatchTicket, testhost.Config(t.TempDir()))
}

func whole(t testing.TB, host *testhost.Host, round int) []node.Record {
	t.Helper()
	records, report := host.Stored(round)
	if report.Problem != "" {
		t.Fatalf("round %d is not whole: %s", round, report.Problem)
	}
	return records
}

func TestExamplesRecordAndWatch(t *testing.T) {
	t.Parallel()
	record, watch := compileC(t, "examples/record.c"), compileC(t, "examples/watch.c")
	host := testhost.Start(t, node.Settings{})
	var watched, want strings.Builder
	viewer := watch.command(t, host.WatchTicket, "", testhost.Config(t.TempDir()))
	viewer.Stdout = &watched
	must(t, viewer.Start())
	record.run(t, host.PlayerTicket, testhost.Config(t.TempDir()))
	must(t, viewer.Wait())

	records := whole(t, host, 1)
	if len(records) != 120 {
		t.Fatalf("the host has %d records", len(records))
	}
	for i, r := range records {
		line := fmt.Sprintf("frame %d\n", i)
		if want.WriteString(line); string(r.Data) != line || r.Keyframe != (i%60 == 0) {
			t.Errorf("record %d is %+v", i, r)
		}
	}
	if got := strings.ReplaceAll(watched.String(), "\r", ""); got != want.String() {
		t.Errorf("watched %q", got)
	}
}

func TestMarksAndEndings(t *testing.T) {
	t.Parallel()
	compileC(t, "testdata/plays.c").check(t)
}

func TestListAndPickInATournament(t *testing.T) {
	t.Parallel()
	cup := compileC(t, "testdata/cup.c")
	player, watch := testhost.Start(t, node.Settings{}).Cup()
	cup.run(t, "", player, watch, testhost.Config(t.TempDir()))
}

func TestMisuseIsAnErrorAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	host, _ := compileC(t, "testdata/misuse.c").check(t)
	if records := whole(t, host, 1); len(records) != 1 || string(records[0].Data) != "ok" || host.Round(2).Number != 0 {
		t.Errorf("the host has %+v, and then %+v", records, host.Round(2))
	}
}

func TestThreadsLoseNoAcceptedWrite(t *testing.T) {
	t.Parallel()
	host, accepted := compileC(t, "testdata/threads.c").check(t)
	records := whole(t, host, 1)
	if strconv.Itoa(len(records)) != accepted {
		t.Fatalf("%s writes were accepted, and the host has %d", accepted, len(records))
	}
	next := map[uint32]uint32{}
	for _, r := range records {
		thread, count := binary.NativeEndian.Uint32(r.Data), binary.NativeEndian.Uint32(r.Data[4:])
		if count != next[thread] {
			t.Fatalf("thread %d: record %d stands where %d belongs", thread, count, next[thread])
		}
		next[thread]++
	}
}

// BenchmarkWriteFromC has its own fixed count of writes: see testdata/bench.c.
func BenchmarkWriteFromC(b *testing.B) {
	bench := compileC(b, "testdata/bench.c")
	for b.Loop() {
		_, out := bench.check(b)
		figures := strings.NewReader(out)
		for _, which := range []string{"first", "later"} {
			var p50, p99, file50, file99 float64
			_, err := fmt.Fscan(figures, &p50, &p99, &file50, &file99)
			must(b, err)
			b.ReportMetric(p50, which+"-p50-ns")
			b.ReportMetric(p99, which+"-p99-ns")
			b.ReportMetric(p50/file50, which+"-p50/baseline")
			b.ReportMetric(p99/file99, which+"-p99/baseline")
		}
	}
	b.ReportMetric(0, "ns/op")
}
