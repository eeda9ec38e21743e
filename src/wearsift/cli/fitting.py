"""The commands that start from a history: inspect, fit and backtest."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wearsift import names
from wearsift.cli.arguments import (
    TABLES,
    Budget,
    Contamination,
    FalseAlarms,
    Files,
    Maintenance,
    Method,
    Params,
    Persistence,
    Running,
    file_option,
    say_written,
    title_of,
)
from wearsift.cli.options import as_arguments, reads_tables
from wearsift.cli.outputs import (
    check_outputs,
    require_suffix,
    write_all,
    write_frame,
)
from wearsift.cli.terminal import quoted, say
from wearsift.errors import InputError
from wearsift.monitoring.defaults import PERSISTENCE
from wearsift.storage.ownership import refilling

if TYPE_CHECKING:
    from wearsift.monitoring.monitor import Monitor


@reads_tables()
def inspect(files: Files, *, table: dict[str, Any]) -> None:
    """Say what an export holds, and which `fit` command it needs."""
    from wearsift.cli import summaries
    from wearsift.monitoring.inspection import inspected

    found = inspected(files, table)
    summaries.describe_inspection(found)
    say()
    say("To fit it, with --conditions for any columns of the operating point, such as the load:")
    say(f"  {_command('fit', files, 'plant.model', found.given)}")


@reads_tables()
def fit(
    files: Files,
    *,
    output: Annotated[Path, file_option("The model file to write.", "-o", "--output")],
    maintenance: Maintenance = None,
    method: Method = None,
    param: Params = None,
    false_alarms: FalseAlarms = None,
    budget: Budget = None,
    persistence: Persistence = str(PERSISTENCE),
    running: Running = None,
    contamination: Contamination = None,
    state: Annotated[
        Path | None,
        file_option("The daily runs' state: its open alarms are not learned as normal."),
    ] = None,
    periods: Annotated[Path | None, file_option("Write the periods that look faulty.")] = None,
    table: dict[str, Any],
) -> None:
    """Learn what is normal from a history that may hold faults."""
    require_suffix(periods, *TABLES)
    if output.suffix.lower() in (*TABLES, ".xlsx"):  # as when a wildcard follows -o
        raise InputError(f"cannot write {output}: a model is no table; name it like pumps.model")
    check_outputs([output, periods], filter(None, [*files, maintenance, state]))
    from wearsift.cli import summaries
    from wearsift.monitoring.state import FleetState

    settings = false_alarms, budget, persistence, running, contamination
    monitor = _monitor(method, param, settings, table)
    with _suggesting(partial(_command, "fit", files, output), table):
        monitor.fit(files, maintenance=maintenance, state=FleetState.load(state) if state else None)
    write_all([(output, monitor.save), (periods, partial(write_frame, monitor.history_.periods))])
    summaries.describe_table(monitor.history_.table)
    summaries.describe_history(monitor)
    say_written(output, periods)


@reads_tables()
def backtest(
    files: Files,
    *,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="Where to write the report.")
    ],
    start: Annotated[
        str | None, Option(metavar="DATE", help="When to start watching. [default: halfway]")
    ] = None,
    refit: Annotated[
        str | None,
        Option(metavar="TIME", help="Fit again this often, such as 30d. [default: never]"),
    ] = None,
    maintenance: Maintenance = None,
    method: Method = None,
    param: Params = None,
    false_alarms: FalseAlarms = None,
    budget: Budget = None,
    persistence: Persistence = str(PERSISTENCE),
    running: Running = None,
    contamination: Contamination = None,
    table: dict[str, Any],
) -> None:
    """Replay a history, and see which logged faults would have been caught."""
    paths = [output / name for name in ("report.html", "summary.json", "faults.csv", "events.csv")]
    check_outputs(paths, filter(None, [*files, maintenance]))
    from wearsift.cli import summaries
    from wearsift.monitoring import backtests
    from wearsift.report.fleet.backtest import write_backtest_report

    settings = false_alarms, budget, persistence, running, contamination
    monitor = _monitor(method, param, settings, table)
    with _suggesting(partial(_command, "backtest", files, output), table):
        found = backtests.backtest(
            monitor, files, maintenance=maintenance, start=start, refit=refit
        )
    with refilling(output) as folder:
        page, summary, faults, events = (folder / path.name for path in paths)
        write_backtest_report(page, found, title_of(files))
        summary.write_text(json.dumps(found.summary, indent=1) + "\n")
        write_frame(found.faults, faults)
        write_frame(found.events, events)
    summaries.describe_backtest(found)
    say_written(*paths)


def _monitor(
    method: str | None, params: list[str] | None, settings: tuple[Any, ...], table: dict[str, Any]
) -> "Monitor":
    from wearsift.monitoring.monitor import Monitor, default_method

    detector = names.detector(method or default_method(table.get("label")), **_params(params or []))
    keys = "false_alarms", "budget", "persistence", "running", "contamination"
    return Monitor(detector, **dict(zip(keys, settings, strict=True)), **table)


@contextmanager
def _suggesting(command: Callable[[dict[str, Any]], str], table: dict[str, Any]) -> Iterator[None]:
    """If the files need more options, say what to run."""
    from wearsift.tables.layout import NeedsOptions

    try:
        yield
    except NeedsOptions as error:
        raise InputError(f"{error.cause}. Run: {command(table | error.options)}") from None


def _command(name: str, files: list[Path], output: object, table: dict[str, Any]) -> str:
    return quoted("wearsift", name, *files, *as_arguments(table), "-o", output)


def _params(pairs: list[str]) -> dict[str, Any]:
    params = {}
    for name, equals, text in (pair.partition("=") for pair in pairs):
        if not equals:
            raise InputError(f"--param {name} must be written as NAME=VALUE")
        try:
            params[name] = json.loads({"True": "true", "False": "false"}.get(text, text))
        except ValueError:
            params[name] = text
    return params
