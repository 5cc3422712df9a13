"""The papers' experiments. Each is a module with `reproduce(dataset, out, experiment)`."""
