"""Fixes in, events out, with no I/O and no clock. `core.Engine` is the way in; docs/engine.md has the rules."""
