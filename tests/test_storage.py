import io
import json
import zipfile

import numpy as np
import pytest

import wearsift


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
        ('"format": 1', '"format": 99', "upgrade wearsift"),
        ("wearsift.detectors.ae:AE", "subprocess:Popen", "needs code from 'subprocess'"),
        ("wearsift.detectors.ae:AE", "wearsift.pipeline.pool:Pool", "not a class that files may"),
        ('"offset_"', '"predict"', "replaces 'predict'"),
        ('"width": 4', '"width": 400', "do not fit"),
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
