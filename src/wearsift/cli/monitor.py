"""The engineer's commands: inspect, fit, score and demo."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wearsift import names
from wearsift.cli.options import as_arguments, reads_tables, split
from wearsift.cli.outputs import (
    check_outputs,
    one_run_per_state,
    require_suffix,
    write_all,
    write_frame,
    writing,
)
from wearsift.cli.terminal import quoted, say
from wearsift.errors import InputError
from wearsift.monitoring.defaults import FALSE_ALARMS, PERSISTENCE

if TYPE_CHECKING:
    from wearsift.monitoring.findings import Findings

Files = Annotated[list[Path], Argument(help="CSV, Excel or Parquet files, or folders of them.")]
_FALSE_ALARMS = "The most false alarms that a machine may have in a month."
_BUDGET = "In their place, the share of healthy rows that may be above the threshold."
_PERSISTENCE = "For how many rows, or how long (2h), a score must stay above the threshold."
_TABLES = (".csv", ".parquet")


def _file(help: str, *flags: str) -> Any:
    return Option(*flags, metavar="FILE", help=help)


@reads_tables()
def inspect(files: Files, *, table: dict[str, Any]) -> None:
    """Say what an export holds, and which `fit` command it needs."""
    from wearsift.cli import summaries
    from wearsift.monitoring.inspection import inspected

    found = inspected(files, table)
    summaries.describe_inspection(found)
    say()
    say("To fit it, with --conditions for any columns of the operating point, such as the load:")
    say(f"  {_fit_command(files, found.given, 'plant.model')}")


@reads_tables()
def fit(
    files: Files,
    *,
    output: Annotated[Path, _file("The model file to write.", "-o", "--output")],
    method: Annotated[
        str | None,
        Option(help="See `wearsift methods`. [default: sift; sift-informed with --label]"),
    ] = None,
    param: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A parameter of the method.")
    ] = None,
    false_alarms: Annotated[
        float | None, Option(help=f"{_FALSE_ALARMS} [default: {FALSE_ALARMS}]")
    ] = None,
    budget: Annotated[float | None, Option(help=_BUDGET)] = None,
    persistence: Annotated[str, Option(metavar="ROWS|TIME", help=_PERSISTENCE)] = str(PERSISTENCE),
    running: Annotated[
        str | None,
        Option(
            metavar="RULE", help="When a machine runs: 'current > 5', or always. [default: found]"
        ),
    ] = None,
    contamination: Annotated[
        float | None, Option(help="The faulty share of the history, if you know it.")
    ] = None,
    periods: Annotated[Path | None, _file("Write the periods that look faulty.")] = None,
    table: dict[str, Any],
) -> None:
    """Learn what is normal from a history that may hold faults."""
    require_suffix(periods, *_TABLES)
    if output.suffix.lower() in (*_TABLES, ".xlsx"):  # as when a wildcard follows -o
        raise InputError(f"cannot write {output}: a model is no table; name it like pumps.model")
    check_outputs([output, periods], files)
    from wearsift.cli import summaries
    from wearsift.monitoring.monitor import Monitor, default_method
    from wearsift.tables.layout import NeedsOptions

    detector = names.detector(method or default_method(table.get("label")), **_params(param or []))
    monitor = Monitor(
        detector,
        false_alarms=false_alarms,
        budget=budget,
        persistence=persistence,
        running=running,
        contamination=contamination,
        **table,
    )
    try:
        monitor.fit(files)
    except NeedsOptions as error:
        command = _fit_command(files, table | error.options, output)
        raise InputError(f"{error.cause}. Run: {command}") from None
    write_all([(output, monitor.save), (periods, partial(write_frame, monitor.history_.periods))])
    summaries.describe_table(monitor.history_.table)
    summaries.describe_history(monitor)
    _say_written(output, periods)


@reads_tables(without=("label", "conditions", "ignore", "include", "fault_labels"))
@one_run_per_state
def score(
    model: Annotated[Path, Argument(help="From `wearsift fit`.")],
    files: Files,
    *,
    output: Annotated[Path | None, _file("Write a row per input row.", "-o", "--output")] = None,
    events: Annotated[Path | None, _file("Write the alarm events.")] = None,
    fleet: Annotated[Path | None, _file("Write the ranking of the assets.")] = None,
    state: Annotated[Path | None, _file("Carry on from this file, and update it.")] = None,
    plot: Annotated[Path | None, _file("Draw the assets' curves: .png, .svg or .pdf.")] = None,
    report: Annotated[Path | None, _file("Write the fleet as one HTML page.")] = None,
    false_alarms: Annotated[
        float | None, Option(help=f"{_FALSE_ALARMS} [default: the model's]")
    ] = None,
    budget: Annotated[float | None, Option(help=_BUDGET)] = None,
    persistence: Annotated[
        str | None, Option(metavar="ROWS|TIME", help=f"{_PERSISTENCE} [default: the model's]")
    ] = None,
    trust: Annotated[
        list[str] | None, Option(metavar="PACKAGES", help="Let the model use code of these.")
    ] = None,
    table: dict[str, Any],
) -> None:
    """Score new rows, raise alarms, and rank the fleet."""
    for path in (output, events, fleet):
        require_suffix(path, *_TABLES)
    require_suffix(plot, ".png", ".svg", ".pdf")
    require_suffix(report, ".html", ".htm")
    check_outputs([output, events, fleet, state], [model, *files], anyones=[plot, report])
    from wearsift.cli import summaries
    from wearsift.cli.repeats import with_earlier_results
    from wearsift.monitoring.monitor import Monitor
    from wearsift.monitoring.state import FleetState

    monitor = Monitor.load(model, trusted=split(trust or []))
    before = FleetState.load(state) if state is not None and state.exists() else None
    found = monitor.score(
        files,
        state=before,
        false_alarms=false_alarms,
        budget=budget,
        persistence=persistence,
        **table,
    )
    whole = found if before is None else with_earlier_results(found, output, events)
    with writing(
        [
            (state, found.state.save),  # moved last: rows count as seen once their alarms are out
            (output, partial(write_frame, whole.scores)),
            (events, partial(write_frame, whole.events)),
            (fleet, partial(write_frame, whole.fleet)),
            (plot, partial(_plot, whole)),
            (report, partial(_report, whole, ", ".join(file.name for file in files[:3]))),
        ]
    ):
        summaries.describe_findings(found)
        _say_written(output, events, fleet, plot, report, state)


def demo(
    folder: Annotated[Path, Argument(help="Where to write the files.")] = Path(),
) -> None:
    """Write a small simulated fleet to try the commands on."""
    from wearsift.monitoring.simulation import demo_tables

    texts = {
        folder / name: table.to_csv(index=False, lineterminator="\n").encode()
        for name, table in demo_tables().items()
    }
    check_outputs([], [], anyones=texts)
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text:
            raise InputError(f"{path} exists, and is not the demo's: name another folder")
    write_all((path, partial(Path.write_bytes, data=text)) for path, text in texts.items())
    history, new, labelled = (quoted(path) for path in texts)
    roles = "--asset pump --time timestamp --conditions load"
    say(f"Wrote {history}, {new} and {labelled}: six simulated pumps. Try:")
    say(f"  wearsift fit {history} {roles} -o pumps.model")
    say(f"  wearsift score pumps.model {new} -o scores.csv --plot fleet.png")
    say(f"  wearsift compare {labelled} --label fault {roles} -o results/pumps")


def _fit_command(files: list[Path], table: dict[str, Any], output: object) -> str:
    return quoted("wearsift", "fit", *files, *as_arguments(table), "-o", output)


def _params(pairs: list[str]) -> dict[str, Any]:
    import json

    params = {}
    for name, equals, text in (pair.partition("=") for pair in pairs):
        if not equals:
            raise InputError(f"--param {name} must be written as NAME=VALUE")
        try:
            params[name] = json.loads({"True": "true", "False": "false"}.get(text, text))
        except ValueError:
            params[name] = text
    return params


def _plot(found: "Findings", path: Path) -> None:
    from wearsift.report.fleet.page import plot_fleet

    plot_fleet(path, found.curves(), found.events, found.fleet, found.threshold)


def _report(found: "Findings", title: str, path: Path) -> None:
    from wearsift.report.fleet.page import write_fleet_report

    frames = found.curves(), found.events, found.fleet
    write_fleet_report(path, *frames, found.threshold, title=title, notes=found.notes)


def _say_written(*paths: Path | None) -> None:
    if any(paths):
        say()
        say(f"Wrote {', '.join(str(path) for path in paths if path)}")
