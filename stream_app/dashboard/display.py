"""What operators can set in the dashboard. Imports nothing heavy, so that `--help` stays quick."""

import re
from dataclasses import dataclass

from stream_app.errors import UnderwayError

# Grams of CO2 equivalent for one passenger and kilometre. docs/dashboard.md gives the rows that these come from.
FACTORS = {"walk": 0.0, "bike": 0.0, "bus": 97.0, "car": 170.0, "rail": 35.0, "air": 151.0}
SOURCE = "UK Department for Energy Security and Net Zero, 2022, by way of Our World in Data"
STREET_MAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
ORIGIN = re.compile(r"https?://[\w.-]+(:\d+)?(?=/)", re.ASCII)


@dataclass(frozen=True)
class Display:
    co2: str = ""
    tiles: str = STREET_MAP

    def __post_init__(self) -> None:
        self.factors()
        self.tile_origin()

    def factors(self) -> dict[str, float]:
        factors = dict(FACTORS)
        for pair in filter(str.strip, self.co2.split(",")):
            if not (match := re.fullmatch(r"\s*([^=]+?)\s*=\s*(\d{1,6}(?:\.\d+)?)\s*", pair)):
                raise UnderwayError(f"--co2 cannot use {pair!r}: give grams for each kilometre, as in car=47,bus=27.5")
            factors[match[1]] = float(match[2])
        return factors

    def source(self) -> str:
        changed = [mode for mode, grams in self.factors().items() if FACTORS.get(mode) != grams]
        return f"{SOURCE}; the operator's own for {', '.join(changed)}" if changed else SOURCE

    def tile_origin(self) -> str:
        match = ORIGIN.match(self.tiles)
        if not match or sorted(re.findall(r"\{(.*?)\}", self.tiles)) != ["x", "y", "z"]:
            raise UnderwayError(f"--tiles takes an address with {{z}}, {{x}} and {{y}}, such as {STREET_MAP}")
        return match[0]
