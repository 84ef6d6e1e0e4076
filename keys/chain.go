package keys

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
)

const (
	linkTag = "delaycast/1/link"
	// stride is the distance between the links that a Chain keeps. Any other
	// link is at most this many hashes away.
	stride = 256
	// step is the same within the strides that have been asked for last.
	step = 16
	// leap is the same where a holder has not yet been asked, which is most of a chain that lasts a day.
	leap = 16 * stride
)

// ErrForged reports a link that does not belong to the chain.
var ErrForged = errors.New("the key does not belong to this play")

// A Link is one element of a play's chain. Link n opens blocks 1 to n. Link 0
// opens nothing: it is the commitment in the play's opening.
type Link struct {
	Number uint64
	Value  [32]byte
}

// A Bridge lengthens a chain and leaves its links up to At as they are: link At is the hash of the
// next one, XORed with Mask. The zero value changes nothing.
type Bridge struct {
	At   uint64
	Mask [32]byte
}

// A Chain knows every link from 0 up to its highest. It is safe for concurrent use.
type Chain struct {
	salt   [32]byte
	bridge Bridge

	mu  sync.Mutex
	top Link
	// posts[i] is link i*stride, for every such link up to top. A holder makes them as they are
	// needed, from far, where far[i] is link i*leap.
	posts, far [][32]byte
	// runs are the two that were asked for last, the later first: a holder reads at the
	// gate and at the delay.
	runs [2]run
}

// A run has every step-th link of one stride: links[i] is link at+i*step.
type run struct {
	at    uint64
	links [][32]byte
}

func (r run) has(n uint64) bool { return n >= r.at && (n-r.at)/step < uint64(len(r.links)) }

// FromSeed returns a key holder's chain, with links 0 to length, and some more across a bridge. The seed
// is not itself a link, so no release ever reveals it.
func FromSeed(seed, salt [32]byte, length, more uint64) *Chain {
	c := &Chain{salt: salt, far: make([][32]byte, (length+more)/leap+1)}
	c.top = c.hash(Link{length + more + 1, seed}, length+more)
	l := c.keepFar(c.top, length)
	if more > 0 {
		wanted := c.hash(Link{length + 1, seed}, length)
		c.bridge.At = length
		subtle.XORBytes(c.bridge.Mask[:], l.Value[:], wanted.Value[:])
		l = wanted
	}
	c.posts = [][32]byte{c.keepFar(l, 0).Value}
	return c
}

// keepFar hashes its way from l to link n, and keeps the far links on it.
func (c *Chain) keepFar(l Link, n uint64) Link {
	for i := l.Number/leap + 1; i > 0 && (i-1)*leap >= n; i-- {
		l = c.hash(l, (i-1)*leap)
		c.far[i-1] = l.Value
	}
	return c.hash(l, n)
}

// FromCommitment returns a spectator's chain, which knows link 0 and grows with
// [Chain.Extend].
func FromCommitment(commitment, salt [32]byte, bridge Bridge) *Chain {
	return &Chain{salt: salt, bridge: bridge, top: Link{0, commitment}, posts: [][32]byte{commitment}}
}

// Bridge returns what a spectator needs beside the commitment. It opens nothing.
func (c *Chain) Bridge() Bridge { return c.bridge }

// Top returns the highest link known.
func (c *Chain) Top() Link {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.top
}

// Link returns link n, or false if n is above the highest link known.
func (c *Chain) Link(n uint64) (Link, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n > c.top.Number {
		return Link{}, false
	}
	l := c.top
	if above := (n + step - 1) / step * step; above < l.Number {
		l = c.stepAt(above)
	}
	return c.down(l, n), true
}

// stepAt returns link n, which is a multiple of step and below the top.
func (c *Chain) stepAt(n uint64) Link {
	if n%stride == 0 {
		return c.postAt(n)
	}
	if !c.runs[0].has(n) {
		if c.runs[0], c.runs[1] = c.runs[1], c.runs[0]; !c.runs[0].has(n) {
			c.runs[0] = c.runFrom(n / stride * stride)
		}
	}
	return Link{n, c.runs[0].links[(n-c.runs[0].at)/step]}
}

// postAt returns link n, which is a multiple of stride, or the top if that is lower.
func (c *Chain) postAt(n uint64) Link {
	if n >= c.top.Number {
		return c.top
	}
	if made := uint64(len(c.posts)); n/stride >= made {
		l := c.top
		if i := (n + leap - 1) / leap; i < uint64(len(c.far)) {
			l = Link{i * leap, c.far[i]}
		}
		c.posts = append(c.posts, make([][32]byte, l.Number/stride+1-made)...)
		for i := l.Number / stride; i >= made; i-- {
			l = c.down(l, i*stride)
			c.posts[i] = l.Value
		}
	}
	return Link{n, c.posts[n/stride]}
}

func (c *Chain) runFrom(at uint64) run {
	l := c.postAt(at + stride)
	r := run{at, make([][32]byte, (l.Number-at+step-1)/step)}
	for i := range slices.Backward(r.links) {
		l = c.down(l, at+uint64(i)*step)
		r.links[i] = l.Value
	}
	return r
}

// Extend checks l and keeps the highest link that follows from it and is not
// above limit. It costs one hash for each link between the chain's top and l, so
// the caller must bound l.Number first. A link that adds nothing is not checked.
func (c *Chain) Extend(l Link, limit uint64) error {
	known := c.Top()
	limit = min(limit, l.Number)
	if limit <= known.Number {
		return nil
	}
	l = c.down(l, limit)
	top := l
	var posts []Link
	for n := limit / stride * stride; n > known.Number; n -= stride {
		l = c.down(l, n)
		posts = append(posts, l)
	}
	if c.down(l, known.Number) != known {
		return ErrForged
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if top.Number > c.top.Number {
		for i := len(posts) - 1; i >= 0; i-- {
			if posts[i].Number > c.top.Number {
				c.posts = append(c.posts, posts[i].Value)
			}
		}
		c.top = top
	}
	return nil
}

// down returns link n, which must not be above l.
func (c *Chain) down(l Link, n uint64) Link {
	if at := c.bridge.At; n <= at && at < l.Number {
		l = c.hash(l, at)
		subtle.XORBytes(l.Value[:], l.Value[:], c.bridge.Mask[:])
	}
	return c.hash(l, n)
}

// hash is down where no bridge lies between the two.
func (c *Chain) hash(l Link, n uint64) Link {
	var in [len(linkTag) + 32 + 8 + 32]byte
	copy(in[copy(in[:], linkTag):], c.salt[:])
	number, value := in[len(in)-40:], (*[32]byte)(in[len(in)-32:])
	*value = l.Value
	for i := l.Number; i > n; i-- {
		binary.BigEndian.PutUint64(number, i-1)
		*value = sha256.Sum256(in[:])
	}
	return Link{n, *value}
}
