// Package billing keeps a match's title, best-of and score. Each change can tell a result, so an
// audience gets it only once what had been recorded by then has aired for them. It does not
// know how anybody is told.
package billing
