package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/delaycast/delaycast/simnet/testkit"
)

// "writeat FILE OFFSET FROM" writes one file into another in place, as a game does.
func writeat(ts *testscript.TestScript, _ bool, args []string) {
	offset, err := strconv.ParseInt(args[1], 10, 64)
	ts.Check(err)
	file, err := os.OpenFile(ts.MkAbs(args[0]), os.O_WRONLY|os.O_CREATE, 0o600)
	ts.Check(err)
	_, err = file.WriteAt([]byte(ts.ReadFile(args[2])), offset)
	ts.Check(err)
	ts.Check(file.Close())
}

// "becomes FILE WANT" waits until one file equals another.
func becomes(ts *testscript.TestScript, _ bool, args []string) {
	testkit.Eventually(ts, patience, args[0], func() bool {
		got, err := os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && bytes.Equal(got, []byte(ts.ReadFile(args[1])))
	})
}

// "says FILE TEXT" waits until a log holds some text.
func says(ts *testscript.TestScript, _ bool, args []string) {
	testkit.Eventually(ts, patience, args[0], func() bool {
		log, err := os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && bytes.Contains(log, []byte(args[1]))
	})
}

// "unzip FILE DIR" unpacks a zip file.
func unzip(ts *testscript.TestScript, _ bool, args []string) {
	files, err := zip.OpenReader(ts.MkAbs(args[0]))
	ts.Check(err)
	ts.Check(errors.Join(os.CopyFS(ts.MkAbs(args[1]), files), files.Close()))
}
