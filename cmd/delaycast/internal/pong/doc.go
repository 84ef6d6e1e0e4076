// Package pong is the demo's game: tennis on one line of text. Every frame is a picture of
// the whole game, so a screen that shows the last line is a viewer. It must not know of
// delaycast.
package pong
