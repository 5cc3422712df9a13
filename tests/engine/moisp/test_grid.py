import numpy as np
import pytest

from offline_training.examples import Examples
from stream_app.engine.geo import METRES_PER_DEGREE
from stream_app.engine.method import POINT
from stream_app.engine.moisp.grid import Grid, cells_of


def points_at(lat, lon):
    points = np.zeros(np.broadcast(lat, lon).size, POINT)
    points["lat"], points["lon"] = lat, (np.asarray(lon) + 180) % 360 - 180
    return points


@pytest.mark.parametrize(("lat", "lon"), [(0.1, 0), (39.9, 116.4), (-17, 179.95), (78.2, 15.6), (-89, -60)])
def test_cells_are_500_m_square_everywhere(lat, lon):
    along_deg = np.linspace(0, 20_000 / METRES_PER_DEGREE, 2000)
    assert len(set(cells_of(points_at(lat + along_deg, lon)))) in (40, 41)
    assert len(set(cells_of(points_at(lat, lon + along_deg / np.cos(np.radians(lat)))))) in (40, 41, 42)


def test_the_edges_of_the_map_have_cells():
    points = points_at([90, 90, -90, -90, 10, 10], 0)
    points["lon"] = [0, 170, 0, 170, 180, -180]
    north, also_north, south, _, east, west = cells_of(points)
    assert north == also_north != south
    assert east == west


def test_a_piece_averages_each_known_cell_once():
    first, second, unvisited, unknown = 47.0, 47.01, 47.02, 47.03
    counts = np.array([[3, 1], [0, 10], [0, 0]])
    grid = Grid.from_bytes(Grid.from_counts(cells_of(points_at([first, second, unvisited], 8)), counts).to_bytes())
    paths = [[first, first, second, first, unvisited, unknown], [unknown, unvisited]]
    pieces = Examples.of([(points_at(path, 8), 0, "kim", 0) for path in paths]).pieces
    assert grid.features(pieces).tolist() == [[0.375, 0.625], [0, 0]]
