"""The methods that can be trained. Each is a module with `train(dataset, training) -> (Manifest, files)`.

This module imports nothing heavy, so that `--help` stays quick.
"""

METHODS = {
    "moisp": "offline_training.methods.moisp",
    "endo": "offline_training.methods.endo",
    "sequence": "offline_training.methods.sequence",
}
DEFAULT_METHOD = "sequence"
