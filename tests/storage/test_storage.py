import io
import json
import pkgutil
import zipfile
from importlib import import_module

import numpy as np
import pytest

import wearsift
from wearsift.monitoring.simulation import pump_fleet
from wearsift.names import STORED
from wearsift.storage import Stored


@pytest.fixture
def model(tmp_path):
    X = np.random.default_rng(0).normal(size=(50, 4))
    wearsift.save(wearsift.AE(min_updates=0).fit(X), tmp_path / "ae.model")
    return tmp_path / "ae.model"


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    assert old.encode() in entries["wearsift.json"]
    entries["wearsift.json"] = entries["wearsift.json"].replace(old.encode(), new.encode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


def test_plain_values_come_back_equal(tmp_path):
    content = {"a": (1, 2.5, None), 3: ["é", True], "tuple": {"class": "x"}}
    wearsift.save(content, tmp_path / "file")
    assert wearsift.load(tmp_path / "file") == content


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 99', "upgrade wearsift"),
        ('"ae"', '"subprocess:Popen"', "needs code from 'subprocess'"),
        ('"ae"', '"wearsift.pipeline.pool:Pool"', "not a class that files may"),
        ('"ae"', '"unheard-of"', "not a class that files may"),
        ('"format": 2', '"format": 0', "damaged"),
        ('"offset_"', '"predict"', "replaces 'predict'"),
        ('{"tuple": [4, 2, 4]}', '{"tuple": [400, 2, 400]}', "do not fit"),
        ('{"tuple": [4, 2, 4]}', '{"tuple": [4, 2, 3]}', "do not fit"),
    ],
)
def test_a_newer_or_altered_file_is_refused(model, old, new, message):
    rewrite(model, old, new)
    with pytest.raises(wearsift.InputError, match=message):
        wearsift.load(model)


def test_a_pickled_array_is_refused(tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([print], dtype=object))
    with zipfile.ZipFile(tmp_path / "file", "w") as archive:
        archive.writestr("0.npy", pickled.getvalue())
        archive.writestr("wearsift.json", json.dumps({"format": 1, "content": {"array": "0.npy"}}))
    with pytest.raises(wearsift.InputError, match="allow_pickle"):
        wearsift.load(tmp_path / "file")


def test_a_damaged_array_header_is_one_line_that_advises_no_pickle(tmp_path):
    with zipfile.ZipFile(tmp_path / "file", "w") as archive:
        archive.writestr("0.npy", b"\x93NUMPY\x01\x00\x00\x50" + b" " * 0x5000)
        archive.writestr("wearsift.json", json.dumps({"format": 2, "content": {"array": "0.npy"}}))
    with pytest.raises(wearsift.InputError, match=r"damaged one \(Header[^\n]*\)$"):
        wearsift.load(tmp_path / "file")


def test_damage_is_named_or_harmless(model):
    whole, X, rng = model.read_bytes(), np.ones((2, 4)), np.random.default_rng(0)
    expected, refused = wearsift.load(model).anomaly_score(X), []
    for position in rng.integers(len(whole), size=150):
        flipped = whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :]
        for damaged in (flipped, whole[:position]):
            model.write_bytes(damaged)
            try:
                np.testing.assert_array_equal(wearsift.load(model).anomaly_score(X), expected)
            except wearsift.InputError as error:
                refused.append(str(error))
    assert len(refused) > 250
    assert all("ae.model" in message for message in refused)


def test_every_class_that_can_be_stored_has_a_tag():
    for module in pkgutil.walk_packages(wearsift.__path__, "wearsift."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    kinds, leaves = [Stored], set()
    while kinds:
        kind = kinds.pop()
        ours = [sub for sub in kind.__subclasses__() if sub.__module__.startswith("wearsift.")]
        kinds += ours
        leaves |= set() if ours else {kind}
    assert leaves <= set(map(pkgutil.resolve_name, STORED.values()))


@pytest.mark.parametrize("method", ["sift", "srr", "wiracad", "pca"])
def test_a_saved_monitor_does_not_grow_with_its_history(method, tmp_path):
    sizes = []
    for hours in (3000, 15_000):
        history = pump_fleet(2, hours).drop(columns="fault")
        monitor = wearsift.Monitor(method, asset="pump", time="timestamp").fit(history)
        monitor.save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size)
    assert sizes[1] < sizes[0] + 10_000
    assert len(monitor.detector.train_scores_) == len(history)
