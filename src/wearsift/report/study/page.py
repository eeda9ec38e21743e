"""The study's report: one file that opens offline."""

import json
import re
from base64 import b64encode
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from wearsift.report.html import render
from wearsift.report.study import answer, boards, listings, paper
from wearsift.report.study.tables import Tables
from wearsift.report.words import count


def write_report(results: Path) -> None:
    """Write `results/report.html` from the tables and figures there."""
    tables = Tables(results / "tables")
    config = tables.study["config"]
    figures = _figures(results / "figures")
    sweeps = [
        {
            "table": listings.robustness(tables, dataset),
            "figures": [plot for plot in figures["contamination"] if plot["dataset"] == dataset],
        }
        for dataset in tables.datasets
    ]
    names = "|".join(map(re.escape, sorted(tables.methods, key=len, reverse=True)))
    sizes = [count(len(tables.methods), "method"), count(len(tables.datasets), "dataset")]
    render(
        "study.html",
        results / "report.html",
        name=Path(config["results"]).name,
        size=" on ".join(sizes),
        config=config,
        study=tables.study,
        settings=yaml.safe_dump(
            config, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        marked={
            kind: rows["dataset"].tolist() for kind, rows in tables["datasets"].groupby("data")
        },
        colours=tables.colours,
        method_names=re.compile(rf"(?<![\w-])({names})(?![\w-])"),
        overall=answer.overall(tables),
        findings=answer.findings(tables),
        figures=figures,
        intervals=tables["leaderboard"]["low"].notna().any(),
        leaderboards=list(boards.leaderboards(tables)),
        sweeps=[sweep for sweep in sweeps if sweep["table"] or sweep["figures"]],
        correlations=list(listings.correlations(tables)),
        descriptors=listings.descriptors(tables),
        holdout=list(map(listings.from_paper_table, paper.holdout_tables(tables))),
        ablations=list(map(listings.from_paper_table, paper.ablation_tables(tables))),
        gains=listings.tuning_gains(tables),
        selected=listings.selected_settings(tables),
        sources=listings.data_sources(tables),
        gaps=any(
            metrics != "detection_delay"  # a method that finds no event has no delay: no gap
            for metrics in tables["problems"].get("metrics", [])
        ),
        problems=listings.problems(tables),
    )


def _figures(folder: Path) -> dict[str, list[dict[str, Any]]]:
    sections = defaultdict(list)
    for plot in json.loads((folder / "captions.json").read_bytes()):
        image = b64encode((folder / f"{plot['name']}.png").read_bytes()).decode()
        sections[plot["section"]].append(plot | {"image": image})
    return sections
