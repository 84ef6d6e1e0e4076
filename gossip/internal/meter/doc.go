// Package meter is the arithmetic of rates. It reads no clock, and does not know what is counted.
package meter
