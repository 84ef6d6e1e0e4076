// Package relay is the command that runs a relay. It must not know what a relay carries.
package relay
