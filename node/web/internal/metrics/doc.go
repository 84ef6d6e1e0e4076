// Package metrics gives a node's status to Prometheus. Every figure is read from the status
// at the scrape, so metrics can show nothing that the status withholds, and what is not
// known then is left out and not zero. It must not know of routes or secrets.
package metrics
