package blocks

// A Source has some of one play's blocks. It is all that a reader of a play needs, and may
// keep them anywhere: a [Store] is one on a disk. It must be safe for concurrent use.
type Source interface {
	// Have returns the numbers of the blocks. It must not wait.
	Have() Set
	// Get returns block n. If that fails, the block may have left Have.
	Get(n uint64) (*Block, error)
}

// A Cache is a [Source] that can be filled.
type Cache interface {
	Source
	// Put adds a verified block and reports whether it was new. It fails with [ErrConflict]
	// if there is another block of that number.
	Put(*Block) (added bool, err error)
}
