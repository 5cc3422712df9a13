import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from stream_app.engine.fixes import Fixes
from stream_app.engine.geo import EARTH_RADIUS_M, metres

SPHERE = Geod(a=EARTH_RADIUS_M, b=EARTH_RADIUS_M)


@given(
    lat=st.floats(-90, 90),
    lon=st.floats(-180, 180),
    bearing=st.floats(0, 360),
    distance_m=st.floats(0, 3000) | st.floats(0, 1e7),
)
def test_distances_near_and_far_are_those_on_the_sphere(lat, lon, bearing, distance_m):
    far_lon, far_lat, _ = SPHERE.fwd(lon, lat, bearing, distance_m)
    rows = Fixes.of([], time=np.zeros(2), lat=[lat, far_lat], lon=[lon, far_lon]).rows
    assert metres(*rows) == pytest.approx(distance_m, abs=1e-4)
