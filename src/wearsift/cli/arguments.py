"""The arguments that the engineer's commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wearsift.cli.terminal import say
from wearsift.monitoring.defaults import FALSE_ALARMS

Files = Annotated[list[Path], Argument(help="CSV, Excel or Parquet files, or folders of them.")]
ABOUT_FALSE_ALARMS = "The most false alarms that a machine may have in a month."
_BUDGET = "In their place, the share of healthy rows that may be above the threshold."
ABOUT_PERSISTENCE = "For how many rows, or how long (2h), a score must stay above the threshold."
TABLES = (".csv", ".parquet")
Maintenance = Annotated[
    Path | None,
    Option(metavar="FILE", help="The maintenance log: asset, start, end and kind of each entry."),
]
Method = Annotated[
    str | None, Option(help="See `wearsift methods`. [default: sift; sift-informed with --label]")
]
Params = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="A parameter of the method.")
]
FalseAlarms = Annotated[
    float | None, Option(help=f"{ABOUT_FALSE_ALARMS} [default: {FALSE_ALARMS}]")
]
Budget = Annotated[float | None, Option(help=_BUDGET)]
Persistence = Annotated[str, Option(metavar="ROWS|TIME", help=ABOUT_PERSISTENCE)]
Running = Annotated[
    str | None,
    Option(metavar="RULE", help="When a machine runs: 'current > 5', or always. [default: found]"),
]
Contamination = Annotated[
    float | None, Option(help="The faulty share of the history, if you know it.")
]


def file_option(help: str, *flags: str) -> Any:
    return Option(*flags, metavar="FILE", help=help)


def title_of(files: list[Path]) -> str:
    return ", ".join(file.name for file in files[:3])


def say_written(*paths: Path | None) -> None:
    if any(paths):
        say()
        say(f"Wrote {', '.join(str(path) for path in paths if path)}")
