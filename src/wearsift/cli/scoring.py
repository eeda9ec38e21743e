"""The daily command: score."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wearsift.cli.arguments import (
    ABOUT_FALSE_ALARMS,
    ABOUT_PERSISTENCE,
    TABLES,
    Budget,
    Files,
    Maintenance,
    file_option,
    say_written,
    title_of,
)
from wearsift.cli.options import reads_tables, split
from wearsift.cli.outputs import (
    check_outputs,
    one_run_per_state,
    require_suffix,
    write_frame,
    writing,
)
from wearsift.errors import InputError

if TYPE_CHECKING:
    from wearsift.monitoring.findings import Findings


@reads_tables(without=("label", "conditions", "ignore", "include", "fault_labels"))
@one_run_per_state
def score(
    model: Annotated[Path, Argument(help="From `wearsift fit`.")],
    files: Files,
    *,
    output: Annotated[
        Path | None, file_option("Write a row per input row.", "-o", "--output")
    ] = None,
    events: Annotated[Path | None, file_option("Write the alarm events.")] = None,
    fleet: Annotated[Path | None, file_option("Write the ranking of the assets.")] = None,
    state: Annotated[Path | None, file_option("Carry on from this file, and update it.")] = None,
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
    plot: Annotated[
        Path | None, file_option("Draw the assets' curves: .png, .svg or .pdf.")
    ] = None,
    report: Annotated[Path | None, file_option("Write the fleet as one HTML page.")] = None,
    false_alarms: Annotated[
        float | None, Option(help=f"{ABOUT_FALSE_ALARMS} [default: the model's]")
    ] = None,
    budget: Budget = None,
    persistence: Annotated[
        str | None, Option(metavar="ROWS|TIME", help=f"{ABOUT_PERSISTENCE} [default: the model's]")
    ] = None,
    trust: Annotated[
        list[str] | None, Option(metavar="PACKAGES", help="Let the model use code of these.")
    ] = None,
    table: dict[str, Any],
) -> None:
    """Score new rows, raise alarms, and rank the fleet."""
    for path in (output, events, fleet):
        require_suffix(path, *TABLES)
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
            (report, partial(_report, whole, title_of(files))),
            (state, save_state),  # last: rows count as seen once their alarms are out
        ]
    ):
        unsent = notifier.notify(found) if notifier and state is None else unsent
        summaries.describe_findings(found)
        say_written(output, events, fleet, plot, report, state)
    if unsent:
        later = "the next run will send them" if state else "give --state to have them sent later"
        raise InputError(f"{unsent:,} notice(s) could not be sent: check the address; {later}")


def _plot(found: "Findings", path: Path) -> None:
    from wearsift.report.fleet.plot import plot_fleet

    plot_fleet(path, found.curves(), found.events, found.fleet, found.threshold)


def _report(found: "Findings", title: str, path: Path) -> None:
    from wearsift.report.fleet.page import write_fleet_report

    write_fleet_report(path, found, title)
