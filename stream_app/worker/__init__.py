"""The stream processor. `partition` is the same on every transport; `agent` runs it under Faust."""
