"""Condition Based Maintenance of Naval Propulsion Plants: a gas turbine on a grid of decay."""

from pathlib import Path

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.download import fetch, unzip, verify
from wearsift.datasets.raw import reading, shortfall, spaced_numbers
from wearsift.errors import InputError

ADDRESS = (
    "https://archive.ics.uci.edu/static/public/316/"
    "condition+based+maintenance+of+naval+propulsion+plants.zip"
)
CHECKSUM = "sha256:de0ea69da1efaab8b9655ffed828547d10dd68c1fb8c6e0163e6a988def393a6"  # of data.txt
ROWS = 11_934
CONDITIONS = ["lever_position", "ship_speed"]
SENSORS = [
    "turbine_torque",
    "turbine_speed",
    "generator_speed",
    "starboard_torque",
    "port_torque",
    "turbine_exit_temperature",
    "compressor_inlet_temperature",
    "compressor_outlet_temperature",
    "turbine_exit_pressure",
    "compressor_inlet_pressure",
    "compressor_outlet_pressure",
    "exhaust_pressure",
    "injection_control",
    "fuel_flow",
]


def download(folder: Path) -> None:
    unzip(fetch(ADDRESS, folder / "cbm.zip", None), folder, "data.txt")
    verify(folder / "data.txt", CHECKSUM, ADDRESS)


def load(folder: Path, *, compressor_below: float = 0.98, turbine_below: float = 0.985) -> Dataset:
    """A row is degraded if either decay coefficient is below its limit; a limit of 0 is off."""
    with reading(folder / "data.txt", ADDRESS):
        numbers = spaced_numbers(folder / "data.txt", 18)
    degraded = _below(numbers[:, 16], "compressor_below", compressor_below)
    degraded |= _below(numbers[:, 17], "turbine_below", turbine_below)
    return Dataset(
        X=numbers[:, :16].copy(),  # the coefficients make the label, so they are no features
        columns=CONDITIONS + SENSORS,
        labels=degraded.astype(np.int8),
        conditions=list(CONDITIONS),
        partial=shortfall(rows=(len(numbers), ROWS)),
    )


def _below(coefficients: np.ndarray, option: str, limit: float) -> np.ndarray:
    if not isinstance(limit, int | float) or not 0 <= limit <= 1:
        raise InputError(f"dataset_options.cbm.{option} must be a number from 0 to 1: {limit!r}")
    # The grid is in thousandths; rounding keeps a value that lies on the limit out.
    return np.rint(1000 * coefficients) < round(1000 * limit, 6)


SOURCES = {
    "cbm": Source(
        load=load,
        task="detection",
        folder="cbm",
        download=download,
        forward=False,
        credit=f"Coraddu et al. 2014, CC BY 4.0: {ADDRESS}",
    )
}
