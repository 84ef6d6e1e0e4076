// Package tickettext turns a ticket's bytes into a string that survives chat
// programs and text editors, and finds such strings in any text.
//
// The string is "dc-", the kind, "-", and lower-case base32 of: a u8 version, the
// u16 length of the payload, the payload, and the CRC-32 of the kind and all that.
// The length comes first so that a cut ticket can be told from a mistyped one.
//
// It does not know what the payload means.
package tickettext
