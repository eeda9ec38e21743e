"""The researcher's commands: compare, run and methods."""

import inspect
import math
import re
from functools import partial
from pathlib import Path
from textwrap import wrap
from typing import Annotated, Any

import typer
from typer import Argument, Option

from wearsift import names
from wearsift.cli.options import reads_tables, split
from wearsift.cli.outputs import check_outputs, write_all
from wearsift.cli.terminal import quoted, say, say_table
from wearsift.errors import InputError

_COMPARED = "sift,iforest,ocsvm,knn,pca,ae,srr"


@reads_tables()
def compare(
    file: Annotated[Path, Argument(help="A CSV, Excel or Parquet file.")],
    *,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="Where the results go.")
    ] = Path("results/compare"),
    methods: Annotated[str, Option(help="Separated by commas.")] = _COMPARED,
    trials: Annotated[int, Option(help="Of tuning; 0 runs the methods at their defaults.")] = 0,
    folds: int = 3,
    seed: int = 0,
    cores: Annotated[int | None, Option(min=1, help="[default: all]")] = None,
    table: dict[str, Any],
) -> None:
    """Rank the methods on your own table.

    They are judged by its --label or, with none, on its runs to failure over --time.
    """
    if not table.keys() & {"label", "time"}:
        raise InputError(
            "compare needs --label, or --time for runs to failure, to judge methods by"
        )
    import yaml

    from wearsift.cli.summaries import describe_table
    from wearsift.pipeline.config import Study
    from wearsift.pipeline.launch import run_workflow
    from wearsift.tables import read_table

    name = re.sub(r"\W+", "-", file.stem).strip("-") or "table"
    study: dict[str, Any] = {"results": str(output), "datasets": [name]}
    study |= {"methods": split([methods])}
    study |= {"trials": trials, "folds": folds, "seed": seed, "keep": [], "controls": []}
    study |= {"tables": {name: {"path": str(file), **table}}}
    Study.checked(study)
    config = output / "compare.yaml"
    check_outputs([config], [file])
    parsed = read_table(file, **table)  # so that a doubt is one line, not a failed job
    if parsed.labels is not None and len(set(parsed.labels)) < 2:
        raise InputError(f"{file}: column {table['label']!r} needs both faults and normal rows")
    describe_table(parsed)
    del parsed

    text = yaml.safe_dump(study, sort_keys=False)
    write_all([(config, partial(Path.write_text, data=text, encoding="ascii"))])
    # The study locks its results folder itself, and that lock does not outlive a kill.
    arguments = ["all", "--cores", str(cores or "all"), "--nolock"]
    arguments += ["--quiet", "rules", "progress", "host"]
    if status := run_workflow([*arguments, "--configfile", str(config)], only_failures=True):
        raise InputError(f"the study stopped with status {status}; see {output / 'logs'}")
    _say_ranking(output)
    say()
    say(f"Wrote {output / 'report.html'}. To go further, edit {config} and run:")
    say(f"  {quoted('wearsift', 'run', '--configfile', config)}")


def _say_ranking(results: Path) -> None:
    from wearsift.report.study.caveats import caveats
    from wearsift.report.study.tables import Tables

    def shown(value: float) -> str:
        return "-" if math.isnan(value) else f"{value:.3f}"

    tables = Tables(results / "tables")
    board = tables.where("leaderboard", headline=True)
    if board.empty:
        raise InputError(f"no method gave a result; {results / 'report.html'} says why")
    rows = []
    for row in board.sort_values("value", ascending=False).itertuples():
        interval = f"{shown(row.low)} to {shown(row.high)}"
        rows.append((row.method, shown(row.value), interval, shown(row.chance), row.standing))
    say()
    say_table(["method", board["metric"].iloc[0], "95% interval", "chance", "standing"], rows)
    verdict = tables["answers"]["verdict"].iloc[0]
    meaning = " No evidence of faults." if verdict == "nothing beats chance" else ""
    say(f"Verdict: {verdict}.{meaning}{caveats(tables, *tables.datasets)}")


def run(context: typer.Context) -> int:
    """Run the packaged workflow in this folder.

    The arguments go to Snakemake. With none, the offline demo study runs on all cores. For another
    study: wearsift run --configfile study.yaml
    """
    from wearsift.pipeline.launch import run_workflow

    cores = ("-c", "--cores", "-j", "--jobs", "--profile", "--executor")
    chosen = any(re.match(f"({'|'.join(cores)})(all|\\d+|=.*)?$", each) for each in context.args)
    return run_workflow([*context.args, *([] if chosen else ["--cores", "all"])])


def methods(
    name: Annotated[str | None, Argument(help="Show only this method, with its source.")] = None,
) -> None:
    """List the methods and their parameters."""
    from wearsift.detectors.base import Detector

    shared = Detector().get_params()
    for method in [name] if name else names.METHODS:
        detector = names.detector(method)
        summary, *rest = (inspect.getdoc(detector) or "").splitlines() or [""]
        say(f"{method:<15}{summary}")
        for line in rest if name else ():
            say(f"{'':<15}{line}".rstrip())
        own = {
            key: value
            for key, value in detector.get_params(deep=False).items()
            if name or key not in shared or value != shared[key]
        }
        _say_params(own)
    if not name:
        say("All methods also take:")
        _say_params(shared)


def _say_params(params: dict[str, Any]) -> None:
    text = " ".join(f"{key}={value}".replace(" ", "") for key, value in params.items())
    for line in wrap(text, 84, break_on_hyphens=False):
        say(f"{'':<15}{line}")
