"""Label GPS fixes from Python."""
