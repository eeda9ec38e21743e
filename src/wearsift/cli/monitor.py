"""The engineer's commands: inspect, fit, score, backtest and demo."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
from wearsift.storage.ownership import refilling

if TYPE_CHECKING:
    from wearsift.monitoring.findings import Findings
    from wearsift.monitoring.monitor import Monitor

Files = Annotated[list[Path], Argument(help="CSV, Excel or Parquet files, or folders of them.")]
_FALSE_ALARMS = "The most false alarms that a machine may have in a month."
_BUDGET = "In their place, the share of healthy rows that may be above the threshold."
_PERSISTENCE = "For how many rows, or how long (2h), a score must stay above the threshold."
_TABLES = (".csv", ".parquet")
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
FalseAlarms = Annotated[float | None, Option(help=f"{_FALSE_ALARMS} [default: {FALSE_ALARMS}]")]
Budget = Annotated[float | None, Option(help=_BUDGET)]
Persistence = Annotated[str, Option(metavar="ROWS|TIME", help=_PERSISTENCE)]
Running = Annotated[
    str | None,
    Option(metavar="RULE", help="When a machine runs: 'current > 5', or always. [default: found]"),
]
Contamination = Annotated[
    float | None, Option(help="The faulty share of the history, if you know it.")
]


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
    say(f"  {_command('fit', files, 'plant.model', found.given)}")


@reads_tables()
def fit(
    files: Files,
    *,
    output: Annotated[Path, _file("The model file to write.", "-o", "--output")],
    maintenance: Maintenance = None,
    method: Method = None,
    param: Params = None,
    false_alarms: FalseAlarms = None,
    budget: Budget = None,
    persistence: Persistence = str(PERSISTENCE),
    running: Running = None,
    contamination: Contamination = None,
    state: Annotated[
        Path | None, _file("The daily runs' state: its open alarms are not learned as normal.")
    ] = None,
    periods: Annotated[Path | None, _file("Write the periods that look faulty.")] = None,
    table: dict[str, Any],
) -> None:
    """Learn what is normal from a history that may hold faults."""
    require_suffix(periods, *_TABLES)
    if output.suffix.lower() in (*_TABLES, ".xlsx"):  # as when a wildcard follows -o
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
    maintenance: Maintenance = None,
    notify: Annotated[
        list[str] | None,
        Option(
            metavar="URL",
            envvar="WEARSIFT_NOTIFY",
            show_envvar=True,
            help="Send new events and lost machines to this Apprise address.",
        ),
    ] = None,
    plot: Annotated[Path | None, _file("Draw the assets' curves: .png, .svg or .pdf.")] = None,
    report: Annotated[Path | None, _file("Write the fleet as one HTML page.")] = None,
    false_alarms: Annotated[
        float | None, Option(help=f"{_FALSE_ALARMS} [default: the model's]")
    ] = None,
    budget: Budget = None,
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
    check_outputs(
        [output, events, fleet, state],
        filter(None, [model, *files, maintenance]),
        anyones=[plot, report],
    )
    from wearsift.cli import summaries
    from wearsift.cli.repeats import with_earlier_results
    from wearsift.monitoring.monitor import Monitor
    from wearsift.monitoring.notices import Notifier
    from wearsift.monitoring.state import FleetState

    notifier = Notifier(notify) if notify else None
    monitor = Monitor.load(model, trusted=split(trust or []))
    before = FleetState.load(state) if state is not None and state.exists() else None
    found = monitor.score(
        files,
        state=before,
        false_alarms=false_alarms,
        budget=budget,
        persistence=persistence,
        maintenance=maintenance,
        curves=report is not None,
        **table,
    )
    if notifier and state is None:
        found.notes.append(
            "with no --state, a notice is sent again by each run that finds its cause"
        )
    whole = found if before is None else with_earlier_results(found, output, events)
    unsent = 0

    def save_state(path: Path) -> None:
        nonlocal unsent
        found.state.save(path)  # so that no notice goes out if the state cannot be written
        if notifier:
            unsent = notifier.notify(found)
            found.state.save(path)

    with writing(
        [
            (output, partial(write_frame, whole.scores)),
            (events, partial(write_frame, whole.events)),
            (fleet, partial(write_frame, whole.fleet)),
            (plot, partial(_plot, whole)),
            (report, partial(_report, whole, _title(files))),
            (state, save_state),  # last: rows count as seen once their alarms are out
        ]
    ):
        unsent = notifier.notify(found) if notifier and state is None else unsent
        summaries.describe_findings(found)
        _say_written(output, events, fleet, plot, report, state)
    if unsent:
        later = "the next run will send them" if state else "give --state to have them sent later"
        raise InputError(f"{unsent:,} notice(s) could not be sent: check the address; {later}")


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
        write_backtest_report(page, found, _title(files))
        summary.write_text(json.dumps(found.summary, indent=1) + "\n")
        write_frame(found.faults, faults)
        write_frame(found.events, events)
    summaries.describe_backtest(found)
    _say_written(*paths)


def demo(
    folder: Annotated[Path, Argument(help="Where to write the files.")] = Path(),
) -> None:
    """Write a small simulated fleet to try the commands on."""
    from wearsift.monitoring.demo import demo_tables

    texts = {
        folder / name: table.to_csv(index=False, lineterminator="\n").encode()
        for name, table in demo_tables().items()
    }
    check_outputs([], [], anyones=texts)
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text:
            raise InputError(f"{path} exists, and is not the demo's: name another folder")
    write_all((path, partial(Path.write_bytes, data=text)) for path, text in texts.items())
    history, new, labelled, log = (quoted(path) for path in texts)
    roles = "--asset pump --time timestamp --conditions load"
    say(f"Wrote {history}, {new}, {labelled} and {log}: six simulated pumps. Try:")
    say(f"  wearsift backtest {history} {roles} --maintenance {log} -o backtest")
    say(f"  wearsift fit {history} {roles} --maintenance {log} -o pumps.model")
    say(f"  wearsift score pumps.model {new} -o scores.csv --report fleet.html")
    say(f"  wearsift compare {labelled} --label fault {roles} -o results/pumps")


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


def _title(files: list[Path]) -> str:
    return ", ".join(file.name for file in files[:3])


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


def _plot(found: "Findings", path: Path) -> None:
    from wearsift.report.fleet.plot import plot_fleet

    plot_fleet(path, found.curves(), found.events, found.fleet, found.threshold)


def _report(found: "Findings", title: str, path: Path) -> None:
    from wearsift.report.fleet.page import write_fleet_report

    write_fleet_report(path, found, title)


def _say_written(*paths: Path | None) -> None:
    if any(paths):
        say()
        say(f"Wrote {', '.join(str(path) for path in paths if path)}")
