package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc64"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"
)

var (
	errDamaged = errors.New("the store is damaged")
	crcTable   = crc64.MakeTable(crc64.ECMA)
)

// openBolt never makes a file, nor takes an empty one for a new database.
func openBolt(path string, readOnly bool) (db *bolt.DB, err error) {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return nil, cmp.Or(err, errDamaged)
	}
	err = guard(func() (err error) {
		db, err = bolt.Open(path, 0o600, &bolt.Options{ReadOnly: readOnly, Timeout: time.Nanosecond, NoStatistics: true})
		return err
	})
	return db, err
}

// guard turns what bbolt does on a damaged page into an error.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errDamaged
		}
	}()
	return use()
}

func numberKey(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

func checksum(key, value []byte) uint64 {
	if value == nil {
		return 0
	}
	return crc64.Update(crc64.Checksum(key, crcTable), crcTable, value)
}

// put sets a cell or, with nil, removes it.
func put(tx *bolt.Tx, bucket, key string, value []byte) error {
	b, k := tx.Bucket([]byte(bucket)), []byte(key)
	old := b.Get(k)
	if old == nil && value == nil {
		return nil
	}
	b.FillPercent = 1 // cells are added at the end
	if err := b.SetSequence(b.Sequence() - checksum(k, old) + checksum(k, value)); err != nil || value == nil {
		return cmp.Or(err, b.Delete(k))
	}
	return b.Put(k, value)
}

// push adds a cell to a bucket whose keys count from 1.
func push(tx *bolt.Tx, bucket string, value []byte) error {
	var last uint64
	if key, _ := tx.Bucket([]byte(bucket)).Cursor().Last(); key != nil {
		last = binary.BigEndian.Uint64(key)
	}
	return put(tx, bucket, numberKey(last+1), value)
}

// empty makes a bucket anew.
func empty(tx *bolt.Tx, bucket string) error {
	if tx.Bucket([]byte(bucket)) != nil {
		if err := tx.DeleteBucket([]byte(bucket)); err != nil {
			return err
		}
	}
	_, err := tx.CreateBucket([]byte(bucket))
	return err
}

func readBucket(tx *bolt.Tx, bucket string) (map[string][]byte, error) {
	cells := map[string][]byte{}
	err := guard(func() error {
		b := tx.Bucket([]byte(bucket))
		var sum uint64
		err := b.ForEach(func(key, value []byte) error {
			if int64(len(key)+len(value)) > tx.Size() || cells[string(key)] != nil {
				return errDamaged
			}
			sum, cells[string(key)] = sum+checksum(key, value), bytes.Clone(value)
			return nil
		})
		if sum != b.Sequence() {
			return errDamaged
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return cells, nil
}

// readMessages decodes a bucket whose keys are numbers.
func readMessages[T any, M interface {
	*T
	proto.Message
}](tx *bolt.Tx, bucket string) (map[uint64]M, error) {
	cells, err := readBucket(tx, bucket)
	messages := make(map[uint64]M, len(cells))
	for key, cell := range cells {
		m := M(new(T))
		if len(key) != 8 || proto.Unmarshal(cell, m) != nil {
			return nil, errDamaged
		}
		messages[binary.BigEndian.Uint64([]byte(key))] = m
	}
	return messages, err
}

func inOrder[K cmp.Ordered, V any](cells map[K]V) (values []V) {
	for _, key := range slices.Sorted(maps.Keys(cells)) {
		values = append(values, cells[key])
	}
	return values
}
