// Package assets moves the pieces of a match's assets between neighbours, on a lane of their
// own. It does not know what the pieces make up, nor how they are verified or stored.
package assets
