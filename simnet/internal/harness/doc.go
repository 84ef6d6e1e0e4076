// Package harness runs a test's scenario in virtual time, and has the steps and assertions that
// several folders of scenarios share. It must use only what package node exports, and only
// tests may import it.
package harness
