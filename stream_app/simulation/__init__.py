"""Labelled synthetic travellers, for the demo, tests, benchmarks and training.

>>> trip = journey([("walk", 300), ("bus", 900), ("walk", 300)])
>>> len(trip.fixes), [label.mode for label in trip.labels]
(1501, ['walk', 'bus', 'walk'])
>>> crowd = simulate(200, duration_s=3600, city=ZURICH, phone=everyday_phone)
>>> crowd.fixes.tracks[0]
('sim-0001', '')
"""

from stream_app.simulation.phones import CLEAN, EXACT, NASTY, Phone, any_phone, everyday_phone
from stream_app.simulation.travellers import START_MS, ZURICH, Label, Recording, journey, simulate

__all__ = [
    "CLEAN",
    "EXACT",
    "NASTY",
    "START_MS",
    "ZURICH",
    "Label",
    "Phone",
    "Recording",
    "any_phone",
    "everyday_phone",
    "journey",
    "simulate",
]
