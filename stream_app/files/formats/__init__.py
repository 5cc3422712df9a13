"""One module for each format that has a layout of its own."""
