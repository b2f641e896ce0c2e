package schema

// Dropped names the columns that were dropped from the file.
func (c *Converter) Dropped() []string {
	if c.reshaped == nil {
		return nil
	}
	return c.reshaped.Dropped()
}
