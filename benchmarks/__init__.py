"""Speed, memory and fault campaigns on real services. docs/performance.md has the commands and the results."""
