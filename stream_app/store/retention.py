"""How much a Kafka worker keeps by default. Imports nothing, so that `--help` stays quick."""

KEEP_DAYS = 30  # segments
KEEP_FIX_DAYS = 2
MAX_TRACKS = 50_000  # in memory, for each partition


def days_as_ms(days: float) -> int:
    return round(days * 86_400_000)
