// Package autohost records the games that an autohost starts: it joins each server that it is
// told of, for one game, and remembers those across a restart. It must not know who tells it,
// or any one game.
package autohost
