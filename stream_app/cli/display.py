"""The dashboard's flags, for the commands that serve it."""

from typing import Annotated

from stream_app.cli.options import flag_group, option
from stream_app.dashboard.display import Display

shows_dashboard = flag_group(
    "display",
    Display,
    co2=Annotated[str, option("co2", "Your own grams of CO2 for each kilometre, as in car=47,bus=27.")],
    tiles=Annotated[str, option("tiles", "Where the street map comes from, once a viewer turns it on.", metavar="URL")],
)
