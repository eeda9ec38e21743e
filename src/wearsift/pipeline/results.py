"""A finished study, for notebooks: its tables, scores and searches."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from wearsift.datasets.base import Dataset, Source
from wearsift.errors import InputError, require_known
from wearsift.pipeline.config import Study
from wearsift.pipeline.plan import parts_of, runs_of
from wearsift.pipeline.records import TuningRecord, read_scores, read_tuning
from wearsift.report.study.tables import Tables

if TYPE_CHECKING:
    import optuna


def results(folder: str | os.PathLike[str]) -> "Results":
    """Open a study's `results` folder. No code of the study is run."""
    return Results(Path(folder))


class Results:
    """Each table is an attribute, such as `leaderboard` or `forward`; `tables` lists them."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._tables = folder, Tables(folder / "tables")
        self.config: dict[str, Any] = self._tables.study["config"]
        files = (folder / "tables").iterdir()
        self.tables = sorted(file.stem for file in files if file.suffix in (".csv", ".parquet"))
        self._study = Study.model_construct(**self.config)  # checking it would import its code

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            known = ", ".join(vars(self).get("tables", ()))
            raise AttributeError(f"the study has no table {name!r}; it has {known}")
        return self._tables[name].copy()

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r}, tables={self.tables})"

    def scores(
        self, dataset: str, method: str, seed: int | None = None, setting: str | None = None
    ) -> pd.DataFrame:
        """The held-out rows of every fold, with their `fold` and `setting`.

        `setting` is a score file's name, such as `keep0.25` or `forward-0.1`. By default it is
        `transductive` or, where the dataset has no such run, each of its settings.
        """
        files = self._score_files(dataset, method, self._seed(dataset, method, seed))
        names = list(dict.fromkeys(file.stem for file in files))
        if setting is None and "transductive" in names:
            setting = "transductive"
        if setting is not None:
            require_known(f"setting of {dataset}", setting, names)
        parts = []
        for file in (file for file in files if setting in (None, file.stem)):
            try:
                table, record = read_scores(file)
            except (OSError, ValueError, KeyError) as error:
                raise InputError(
                    f"{file}: missing or damaged ({error}); run the study again"
                ) from None
            parts.append(table.to_pandas().assign(fold=record.fold, setting=file.stem))
        return pd.concat(parts, ignore_index=True)

    def optuna(
        self, dataset: str, method: str, fold: int, seed: int | None = None
    ) -> "optuna.Study":
        """One search. `user_attrs` has its `objective` and the `selected` parameters."""
        seed = self._seed(dataset, method, seed)
        require_known("fold", str(fold), map(str, range(self._study.folds)))
        part = self._study.part(f"fold{fold}", seed)
        file = self.folder / "tuning" / dataset / method / f"{part}.json"
        if not (self._study.trials and file.exists()):
            raise InputError(f"{method} was not tuned on {dataset}")
        return _replayed(read_tuning(file), f"{dataset}/{method}/{part}")

    def _seed(self, dataset: str, method: str, seed: int | None) -> int:
        require_known("dataset", dataset, self._tables.datasets)
        require_known("method", method, self._tables.methods)
        seeds = self._study.training_seeds
        if seed is not None and seed not in seeds:
            raise InputError(f"the study has no seed {seed!r}, only {', '.join(map(str, seeds))}")
        return seeds[0] if seed is None else seed

    def _score_files(self, dataset: str, method: str, seed: int) -> list[Path]:
        """Those behind the tables. The folder may also hold files of an earlier config."""
        study, task = self._study, self._tables.where("datasets", dataset=dataset)["task"].iloc[0]
        classes = self._tables.where("holdout", dataset=dataset)["normal_class"].dropna()
        # It stands in for the dataset's own, which may be a user's code, and allows every run.
        source = Source(
            load=Dataset,
            task=task,
            swept=task == "detection",
            per_asset=task == "detection",
            classes=tuple(classes.astype(int).unique()),
        )
        wanted = [
            self.folder / kind / dataset / method / study.part(part, seed) / f"{setting}.parquet"
            for part in parts_of(study, source)
            for kind, setting in runs_of(study, source)
        ]
        made = {file.name for file in wanted if file.exists()}
        found = [file for file in wanted if file.name in made]
        if not found:
            raise InputError(f"{self.folder} holds no scores of {method} on {dataset}")
        return found


def _replayed(record: TuningRecord, name: str) -> "optuna.Study":
    import optuna
    from optuna.distributions import json_to_distribution
    from optuna.trial import TrialState, create_trial

    from wearsift.evaluation.tuning import choices

    def distribution(key: str) -> Any:
        """As it was searched or, where that is not known, the values that were tried."""
        tried = [trial["params"][key] for trial in record.trials if key in trial["params"]]
        try:
            searched = json_to_distribution(record.distributions[key])
            for value in tried:
                create_trial(params={key: value}, distributions={key: searched}, value=0)
        except (KeyError, ValueError, TypeError):
            return choices([value for i, value in enumerate(tried) if value not in tried[:i]])
        return searched

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", study_name=name)
    known = {key: distribution(key) for key in {k for t in record.trials for k in t["params"]}}
    for trial in record.trials:
        study.add_trial(
            create_trial(
                state=TrialState.PRUNED if trial["value"] is None else TrialState.COMPLETE,
                value=trial["value"],
                params=trial["params"],
                distributions={key: known[key] for key in trial["params"]},
            )
        )
    study.set_user_attr("objective", record.objective)
    study.set_user_attr("selected", record.params)
    return study
