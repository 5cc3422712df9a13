"""What the paper compares its images with: other pictures, raw sequences, and bags of visual words."""

from collections.abc import Callable

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from stream_app.engine.compiled import Array
from stream_app.engine.endo.images import Frame, centred, sampled, trajectory_images
from stream_app.engine.method import Pieces

FINE_PIXEL_DEG = 0.001  # of a whole segment's image, before it is resized
CELL, CELLS, ORIENTATIONS, STRIDE = 2, 4, 8, 4  # a SIFT patch is 4 x 4 cells of 2 x 2 pixels
WORDS = 100


def binary_images(pieces: Pieces, frame: Frame) -> Array:
    """The paper's No_Staytime."""
    images: Array = np.sign(trajectory_images(pieces, frame))
    return images


def resized_images(pieces: Pieces, frame: Frame) -> Array:
    """The paper's Resizing: each pixel takes the nearest one's value in a fine image of the whole piece."""
    images = np.empty((len(pieces.rows), frame.size, frame.size), "f4")
    for image, row in zip(images, pieces.rows, strict=True):
        east, north = centred(sampled(pieces.points[row["first"] : row["stop"]], frame.interval_s))
        image[:] = _shown_in(north, frame.size).T @ _shown_in(east, frame.size)
    return images


def _shown_in(degrees: Array, size: int) -> Array:
    """Along one axis, whether each sample's fine pixel is the one that each final pixel shows."""
    fine = (degrees - degrees.min()) // FINE_PIXEL_DEG
    shown: Array = fine[:, None] == np.floor((np.arange(size) + 0.5) * (fine.max() + 1) / size)
    return shown.astype("f4")


def raw_sequences(pieces: Pieces, frame: Frame) -> Array:
    """The input of SDNN: latitude, longitude and seconds since the start, cut or padded to an image's length."""
    vectors = np.zeros((len(pieces.rows), frame.size**2), "f4")
    for vector, row in zip(vectors, pieces.rows, strict=True):
        points = pieces.points[row["first"] : row["stop"]][: len(vector) // 3]
        triples = np.column_stack([points["lat"], points["lon"], (points["time"] - points["time"][0]) / 1000])
        vector[: triples.size] = triples.ravel()
    return vectors


DRAWINGS: dict[str, Callable[[Pieces, Frame], Array]] = {
    "Proposed": trajectory_images,
    "Resizing": resized_images,
    "No_Staytime": binary_images,
    "Sequence": raw_sequences,
}


def dense_sift(images: Array) -> tuple[Array, Array]:
    """The descriptor of each patch that is not blank, and the index of its image."""
    north, east = np.gradient(images, axis=(1, 2))
    turns = np.arctan2(north, east)[..., None] / (2 * np.pi) * ORIENTATIONS
    apart = (turns - np.arange(ORIENTATIONS, dtype="f4") + ORIENTATIONS / 2) % ORIENTATIONS - ORIENTATIONS / 2
    votes = np.hypot(north, east)[..., None] * np.maximum(1 - np.abs(apart), 0)
    corners = range(0, images.shape[1] - CELL * CELLS + 1, STRIDE)
    patches = np.stack([votes[:, y : y + CELL * CELLS, x : x + CELL * CELLS] for y in corners for x in corners], axis=1)
    owners, places = np.nonzero(patches.any(axis=(2, 3, 4)))
    cells = patches[owners, places].reshape(-1, CELLS, CELL, CELLS, CELL, ORIENTATIONS).sum(axis=(2, 4))
    return _unit(np.minimum(_unit(cells.reshape(-1, CELLS * CELLS * ORIENTATIONS)), 0.2)), owners


def visual_words(images: Array, trained: Array, seed: int) -> Array:
    """Each image's count of each word. The vocabulary comes from the images that `trained` marks."""
    chunks = {first: dense_sift(images[first : first + 200]) for first in range(0, len(images), 200)}
    descriptors = np.concatenate([descriptors for descriptors, _ in chunks.values()])
    owners = np.concatenate([first + owners for first, (_, owners) in chunks.items()])
    known = descriptors[trained[owners]]
    vocabulary = MiniBatchKMeans(min(WORDS, len(known)), random_state=seed).fit(known)
    counts = np.zeros((len(images), WORDS), "f4")
    np.add.at(counts, (owners, vocabulary.predict(descriptors)), 1)
    return counts


def _unit(rows: Array) -> Array:
    scaled: Array = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return scaled
