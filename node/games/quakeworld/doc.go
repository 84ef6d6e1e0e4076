// Package quakeworld reads QuakeWorld's demos, so that one is sent at its own pace. It must not know
// how records travel.
package quakeworld
