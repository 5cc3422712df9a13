"""Every Redis key and script. docs/storage.md lists them."""
