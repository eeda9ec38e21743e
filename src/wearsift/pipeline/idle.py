"""Keys that a user set, and that change nothing in this study."""

from collections.abc import Collection, Iterator

from wearsift.pipeline.config import Study


def idle_keys(study: Study, given: Collection[str]) -> Iterator[str]:
    """A note for each. An empty list or a 0 asks for nothing, so it gets none."""
    sources = [study.sources[name] for name in study.datasets]
    tasks = {source.task for source in sources}
    swept = [source for source in sources if source.swept]
    holdout = "holdout" in tasks, "no dataset is a hold-out dataset"
    folded = tasks != {"holdout"}, "every dataset is a hold-out dataset"
    needs = {
        "replications": holdout,
        "contamination": holdout,
        "classes": (any(source.classes for source in sources), "no dataset has classes"),
        "folds": folded,
        "trials": folded,
        "keep": (bool(swept), "no dataset is swept"),
        "controls": (bool(swept and study.keep), "the study has no sweep"),
        "forward": (
            any(map(study.forward_settings, sources)),
            "no dataset has labels and an order in time",
        ),
        "metrics": (tasks != {"degradation"}, "no dataset has labels"),
        "objective": (any(map(study.objective_of, study.datasets)), "it suits no dataset"),
        "search": (bool(study.trials) and folded[0], "nothing is tuned"),
        "smoothing_window": ("degradation" in tasks, "no dataset is of runs to failure"),
        "data_dir": (any(source.folder for source in sources), "no dataset is read from there"),
    }
    if study.controls == ["blocks"] and swept and study.keep:
        needs["controls"] = any(s.per_asset for s in swept), "no swept dataset has per-asset models"
    for key, (applies, reason) in needs.items():
        if key in given and getattr(study, key) and not applies:
            yield f"`{key}` applies to nothing: {reason}"

    bases = {method.base for method in study.resolved}
    selected = {
        "params": ({*study.methods, *bases}, "methods"),
        "search": ({*study.methods, *bases}, "methods"),
        "grid": (set(study.methods), "methods"),
        "variants": (set(study.methods), "methods"),
        "dataset_params": (set(study.datasets), "datasets"),
        "dataset_options": (set(study.datasets), "datasets"),
        "tables": (set(study.datasets), "datasets"),
    }
    for key, (names, selector) in selected.items():
        if key in given and getattr(study, key) and names.isdisjoint(getattr(study, key)):
            yield f"`{key}` applies to nothing: it names none of `{selector}`"
    for name in sorted({name for m in study.resolved for name in m.search.keys() & m.params}):
        yield f"`search` leaves out {name!r} wherever another key fixes it"
