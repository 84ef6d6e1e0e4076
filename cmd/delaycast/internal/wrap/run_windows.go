package wrap

import (
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// run has the game end with this process, which is what FAF's client ends in its place.
// What the game has started, such as a browser, goes on.
func run(game *exec.Cmd) error {
	if err := game.Start(); err != nil {
		return err
	}
	// If any of this fails, the game still runs.
	if job, err := windows.CreateJobObject(nil, nil); err == nil {
		defer func() { _ = windows.CloseHandle(job) }()
		var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
		_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
		_ = game.Process.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	}
	return game.Wait()
}
