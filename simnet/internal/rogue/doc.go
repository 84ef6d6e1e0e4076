// Package rogue is a spectator that holds a watch ticket and obeys no rule. It speaks the
// wire protocol from docs/protocol.md, with none of the product's network code, and keeps
// every frame that it receives.
package rogue
