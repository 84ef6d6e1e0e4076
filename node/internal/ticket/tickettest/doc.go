// Package tickettest has made-up tickets for tests.
// Only tests may import it.
package tickettest
