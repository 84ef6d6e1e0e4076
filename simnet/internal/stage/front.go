package stage

import "github.com/delaycast/delaycast/node"

// NewFront starts a front on the site, or starts it again.
func (s *Site) NewFront() (*node.Front, error) {
	f, err := node.NewFront(s.Config)
	if err == nil {
		s.Own(f.Close)
	}
	return f, err
}
