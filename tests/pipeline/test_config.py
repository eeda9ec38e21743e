import pytest
import yaml

from tests.studies import ROOT
from wearsift.datasets.base import Source
from wearsift.errors import InputError
from wearsift.pipeline.config import Method, Study
from wearsift.pipeline.idle import idle_keys
from wearsift.pipeline.plan import Plan

DEMO = yaml.safe_load((ROOT / "config.yaml").read_text())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trails": 3}, "did you mean 'trials'"),
        ({"methods": ["ae", "wirakad"]}, "did you mean 'wiracad'"),
        ({"methods": ["ae", "srr", "ae"]}, "'ae' is listed twice"),
        ({"datasets": ["Scania"]}, "did you mean 'scania'"),
        ({"params": {"sr": {}}}, "did you mean 'srr'"),
        ({"dataset_params": {"smd": {"usd": {}}}}, "did you mean 'usdr'"),
        ({"keep": [50]}, "keep.0: .*less than or equal to 1"),
        ({"folds": 1}, "folds"),
        ({"methods": []}, "methods"),
        ({"tables": {"a": {"path": "a.csv", "lable": "x"}}}, "tables.a: .*did you mean 'label'"),
        ({"tables": {"a": {"path": "a.csv"}}}, "needs `label`"),
        ({"tables": {"../a": {"path": "a.csv", "label": "x"}}}, "cannot name a folder"),
        ({"variants": {"ae": {"method": "srr"}}}, "built-in method"),
        ({"datasets": ["mnist"], "classes": [10]}, "classes: mnist"),
        ({"grid": {"ae": {"scaler": ["../x"]}}}, "cannot name a folder"),
        ({"forward": ["10%"]}, "forward.0: '10%' must be natural, or a share"),
        ({"forward": [0.1, "0.10"]}, "'0.1' is listed twice"),
        ({"seeds": [1, 1]}, "seeds: 1 is listed twice"),
        ({"metrics": ["auprc"]}, "must be an import path"),
        ({"objective": "vus-pr"}, "did you mean 'vus_pr'"),
        ({"search": {"sr": {"hidden": [2, 9]}}}, "did you mean 'srr'"),
        ({"datasets": ["nowhere.valves"]}, "cannot import 'nowhere.valves'"),
        ({"datasets": ["math.pi"]}, "must be a wearsift.datasets.base.Source"),
        ({"transductive": False}, "no experiment is left for sim-wear"),
    ],
)
def test_a_wrong_config_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        Study.checked(DEMO | changes)


def test_the_demo_config_documents_every_key():
    assert set(DEMO) == set(Study.model_fields)


@pytest.mark.parametrize("path", sorted(ROOT.glob("workflow/studies/*.yaml")), ids=lambda p: p.stem)
def test_every_study_file_is_valid(path):
    study = Study.checked(DEMO | yaml.safe_load(path.read_text()))
    assert list(Plan(study).units())


def test_the_most_specific_parameter_wins_and_numbers_are_numbers():
    study = Study.checked(
        DEMO
        | {
            "methods": ["wide"],
            "params": {"ae": {"hidden": 4, "learning_rate": "1e-3", "epochs": "5"}},
            "variants": {"wide": {"method": "ae", "params": {"hidden": 64}}},
            "dataset_params": {"smd": {"wide": {"epochs": 9}}},
            "grid": {"wide": {"batch_size": [8, 16]}},
        }
    )
    assert list(study.cells) == ["wide~batch_size-8", "wide~batch_size-16"]
    expected = {"hidden": 64, "learning_rate": 0.001, "epochs": 5, "batch_size": 8}
    assert study.method("wide~batch_size-8", "cbm").params == expected
    assert study.method("wide~batch_size-8", "smd").params == expected | {"epochs": 9}


@pytest.mark.parametrize(
    ("dataset", "changes", "message"),
    [
        ("a", {"tables": {"a": {"path": "absent.csv", "label": "x"}}}, "no file absent.csv"),
        ("cbm", {"dataset_options": {"cbm": {"turbine": 1}}}, "did you mean 'turbine_below'"),
        ("celeba", {"data_dir": "absent"}, "put it in absent/celeba"),
    ],
)
def test_data_that_cannot_be_had_is_refused_before_any_job(dataset, changes, message):
    with pytest.raises(InputError, match=message):
        Plan(Study.checked(DEMO | changes)).prepare(dataset)


@pytest.mark.parametrize(
    ("given", "idle"),
    [
        ({"replications": 3, "contamination": [0.1], "folds": 5}, "replications contamination"),
        ({"datasets": ["digits"], "replications": 3, "trials": 5, "keep": []}, "trials"),
        ({"datasets": ["cbm"], "keep": [0.5], "smoothing_window": 9}, "keep smoothing_window"),
        ({"datasets": ["scania"], "controls": ["blocks"]}, "controls"),
        ({"datasets": ["cbm"], "forward": [0], "objective": "spearman"}, "forward objective"),
        ({"search": {"ae": {"hidden": [2, 9]}}, "params": {"ae": {"hidden": 4}}}, "search"),
        ({"methods": ["pca"], "params": {"ae": {}}, "grid": {"pca": {"explained": 0.5}}}, "params"),
    ],
)
def test_a_key_that_the_user_set_in_vain_gets_a_note(given, idle):
    notes = idle_keys(Study.checked(DEMO | given), given)
    assert [note.split("`")[1] for note in notes] == idle.split()


def test_a_holdout_source_refuses_a_model_per_asset():
    with pytest.raises(InputError, match="per_asset"):
        Source(load=print, task="holdout", per_asset=True)


def test_a_scheduler_is_asked_for_enough_gpus_to_hold_the_device():
    devices = ["cpu", "mps", "cuda", "cuda:0", "cuda:1"]
    assert [Method("ae", {"device": device}).gpus for device in devices] == [0, 0, 1, 1, 2]
