"""Track readers and segment writers."""
