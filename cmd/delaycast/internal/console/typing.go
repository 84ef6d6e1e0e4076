package console

// LeaveRoomToType stops progress from being rewritten in place, which would wipe out a
// line as it is typed. It must not be called while [Console.Follow] runs.
func (c *Console) LeaveRoomToType() {
	c.Share()
	readInBackground()
}

// Share does the same for another program that uses the terminal.
func (c *Console) Share() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.shown) > 0 {
		c.messages.send(c.erase(), nil)
	}
	c.live, c.shown = false, nil
}
