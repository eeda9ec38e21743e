"""The study's report: one file that opens offline."""

import json
import re
from base64 import b64encode
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from wearsift.report.html import render
from wearsift.report.study import answer, boards, forward, listings, paper
from wearsift.report.study.overall import overall
from wearsift.report.study.tables import Tables
from wearsift.report.study.terms import Glossary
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
    chosen = [row.best for _, row in answer.deciding(tables)]
    scored = [view for view in tables.experiments if view["leaderboard"]["value"].notna().any()]
    compared = [view for view in scored if min(len(tables.methods), len(view["answers"])) > 1]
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
        overall=overall(tables),
        findings=answer.findings(tables),
        chosen={name: listings.method_idea(tables, name) for name in filter(None, chosen)},
        glossary=Glossary(config.get("metrics") or []),
        figures=figures,
        seeds=config.get("seeds") or [config["seed"]],
        intervals=any(view["leaderboard"]["low"].notna().any() for view in scored),
        overviews=[(view.setting, listings.overview(view)) for view in compared],
        forward=list(forward.datasets(tables)),
        leaderboards=list(boards.leaderboards(tables)),
        sweeps=[sweep for sweep in sweeps if sweep["table"] or sweep["figures"]],
        correlations=list(listings.correlations(tables)),
        descriptors=listings.descriptors(tables),
        holdout=list(map(listings.from_paper_table, paper.holdout_tables(tables))),
        ablations=list(map(listings.from_paper_table, paper.ablation_tables(tables))),
        gains=listings.tuning_gains(tables),
        selected=listings.selected_settings(tables),
        methods=listings.methods(tables),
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
        files = {"image": f"{plot['name']}.png", "phone": f"phone/{plot['name']}.webp"}
        images = {k: b64encode((folder / name).read_bytes()).decode() for k, name in files.items()}
        sections[plot["section"]].append(plot | images)
    return sections
