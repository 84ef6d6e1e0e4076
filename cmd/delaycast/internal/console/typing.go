package console

// LeaveRoomToType stops progress from being rewritten in place, which would wipe out a
// line as it is typed. It must not be called while [Console.Follow] runs.
func (c *Console) LeaveRoomToType() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live = false
	readInBackground()
}
