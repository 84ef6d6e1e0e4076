// Package rounds moves a match's rounds through their life: it admits plays, numbers them,
// tells spectators of them, takes them off the air and puts them away, and takes up what a
// restored host had forgotten. It neither feeds casters nor issues tickets, and never delays a key.
package rounds
