// Package config is what every role starts from: its state folder, its clocks, its identity
// and its libp2p peer. It does not know what the roles keep in that folder.
package config
