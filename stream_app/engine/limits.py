"""The durations and sizes that more than one part of the engine goes by."""

STAY_S = 300  # the shortest stay
TRIP_GAP_S = 1800  # a silence this long ends the trip
LONGEST_STAY_S = 86_400  # a longer stay is published in pieces; a silence this long ends it
LONGEST_SILENCE_S = 7 * 86_400  # after this long, the last position is forgotten and the track begins anew
TOP_SPEED_MPS = 350  # an airliner with the jet stream behind it
FEWEST_POINTS = 3  # fewer say nothing about the mode
