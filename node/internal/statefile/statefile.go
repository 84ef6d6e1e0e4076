package statefile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
)

// A state file is the magic, a u32 version, one message, and the CRC-32 of all that.
const (
	stateMagic   = "DCSTATE\n"
	stateVersion = 1
)

// Save replaces the state file at path.
func Save(path string, m proto.Message) error {
	data, err := proto.MarshalOptions{}.MarshalAppend(binary.LittleEndian.AppendUint32([]byte(stateMagic), stateVersion), m)
	if err != nil {
		return err
	}
	return disk.WriteSecret(path, binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

// Load reads the state file at path.
func Load(path string, m proto.Message) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	damaged := fmt.Errorf("%s is damaged: restore it from a backup", path)
	start, end := len(stateMagic)+4, len(data)-4
	if end < start || !bytes.HasPrefix(data, []byte(stateMagic)) {
		return damaged
	}
	if version := binary.LittleEndian.Uint32(data[len(stateMagic):]); version != stateVersion {
		return &blocks.VersionError{What: "state in " + path, Found: version, Known: stateVersion}
	}
	if crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) || proto.Unmarshal(data[start:end], m) != nil {
		return damaged
	}
	return nil
}

// Is reports whether the file at path starts as a state file does.
func Is(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }() // it was only read
	start := make([]byte, len(stateMagic))
	_, err = io.ReadFull(f, start)
	return err == nil && string(start) == stateMagic
}
