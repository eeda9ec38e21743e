"""The hold-out datasets, on small made-up files in their publishers' layouts, and the studies."""

import gzip

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

import wearsift
from tests import studies
from wearsift.errors import InputError
from wearsift.names import sources
from wearsift.pipeline.config import Study


def kdd_record(protocol, size, kind):
    return ",".join(["0", protocol, "http", "SF", str(size), *["0"] * 36, kind])


def write_kdd(folder, records):
    (folder / "kddcup.data_10_percent.gz").write_bytes(gzip.compress("\n".join(records).encode()))


def test_kdd99_drops_each_last_level_and_calls_normal_traffic_the_anomaly(tmp_path):
    records = [("udp", 5, "normal."), ("tcp", 6, "smurf."), ("icmp", 7, "back.")]
    write_kdd(tmp_path, [kdd_record(*record) for record in records])
    data = sources()["kdd99"].load(tmp_path)
    assert data.columns[32:] == ["attribute1_icmp", "attribute1_tcp"]
    assert data.X[:, [1, 32, 33]].tolist() == [[5, 0, 0], [6, 0, 1], [7, 1, 0]]
    assert data.labels.tolist() == [1, 0, 0]
    assert data.partial == "3 of 494,021 records"


@pytest.mark.parametrize("records", [[], ["1,2,3"], [kdd_record("tcp", "many", "back.")]])
def test_a_wrong_kdd99_file_is_named(records, tmp_path):
    write_kdd(tmp_path, records)
    with pytest.raises(InputError, match=r"kddcup\.data_10_percent\.gz"):
        sources()["kdd99"].load(tmp_path)


def write_idx(path, values):
    array = np.asarray(values, np.uint8)
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    path.write_bytes(gzip.compress(header + array.tobytes()))


@pytest.fixture
def mnist(tmp_path):
    for part, classes in (("train", [3, 1]), ("t10k", [4])):
        images = np.zeros((len(classes), 28, 28))
        images[:, :14] = 50 * np.reshape(classes, (-1, 1, 1))
        write_idx(tmp_path / f"{part}-images-idx3-ubyte.gz", images)
        write_idx(tmp_path / f"{part}-labels-idx1-ubyte.gz", classes)
    return tmp_path


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist"])
def test_mnist_joins_both_files_as_32_by_32_bytes(name, mnist):
    data = sources()[name].load(mnist)
    assert (data.X.shape, data.X.dtype) == ((3, 1, 32, 32), np.uint8)
    assert data.classes.tolist() == [3, 1, 4]
    assert data.X[:, 0, 0, -1].tolist() == [150, 50, 200]
    assert not data.X[:, :, 17:].any()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "t10k-labels"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "t10k-labels.*cut short"),
        (lambda path: write_idx(path, [[4]]), "t10k-labels.*header"),
        (lambda path: write_idx(path, [4, 4]), "differ in length"),
    ],
)
def test_a_wrong_mnist_file_is_named(damage, message, mnist):
    damage(mnist / "t10k-labels-idx1-ubyte.gz")
    with pytest.raises(InputError, match=message):
        sources()["mnist"].load(mnist)


@pytest.fixture
def celeba(tmp_path):
    """Six faces: a red centre whose shade gives the number, inside a white margin."""
    (tmp_path / "img_align_celeba").mkdir()
    names = [f"Attribute_{number}" for number in range(40)]
    names[15], names[20] = "Eyeglasses", "Male"
    lines = ["6", " ".join(names) + " "]
    for number in range(6):
        picture = Image.new("RGB", (178, 218), "white")
        picture.paste((40 * number, 0, 0), (19, 39, 159, 179))
        picture.save(tmp_path / "img_align_celeba" / f"{number:06}.jpg", quality=100, subsampling=0)
        values = [-1] * 40
        values[15], values[20] = (1 if number >= 4 else -1), (1 if number % 3 else -1)
        lines.append(f"{number:06}.jpg " + " ".join(f"{value:2}" for value in values))
    (tmp_path / "list_attr_celeba.txt").write_text("\r\n".join(lines))
    return tmp_path


def test_celeba_keeps_the_centres_of_male_faces_and_marks_eyeglasses(celeba):
    data = sources()["celeba"].load(celeba)
    expected = np.zeros((4, 3, 64, 64))
    expected[:, 0] = np.reshape([40, 80, 160, 200], (4, 1, 1))
    np.testing.assert_allclose(data.X, expected, atol=3)
    assert data.labels.tolist() == [0, 0, 1, 1]
    sample = sources()["celeba"].load(celeba, faces=3)
    assert sample.labels.tolist() == (sample.X[:, 0, 0, 0] > 120).tolist()
    assert sample.partial == "3 of 25,000 faces"


def test_a_missing_celeba_copy_says_what_to_put_where(celeba):
    with pytest.raises(InputError, match=r"list_attr_celeba\.txt.*img_align_celeba.*elsewhere"):
        sources()["celeba"].load(celeba / "elsewhere")
    (celeba / "img_align_celeba" / "000002.jpg").write_text("not a picture")
    with pytest.raises(InputError, match=r"000002\.jpg"):
        sources()["celeba"].load(celeba)
    (celeba / "list_attr_celeba.txt").write_text("1\nBald\n000001.jpg 1")
    with pytest.raises(InputError, match=r"list_attr_celeba\.txt"):
        sources()["celeba"].load(celeba)


def study(name):
    files = studies.ROOT / "config.yaml", studies.ROOT / "workflow" / "studies" / f"{name}.yaml"
    base, own = (yaml.safe_load(path.read_text()) for path in files)
    return Study.model_validate(base | own)


@pytest.mark.parametrize("dataset", ["kdd99", "mnist", "celeba"])
def test_lcaes_defaults_are_the_papers_settings(dataset):
    shape = {"kdd99": (115,), "mnist": (1, 32, 32), "celeba": (3, 64, 64)}[dataset]
    settings = []
    for params in ({}, study("lipschitz").method("lcae", dataset).params):
        method = wearsift.LCAE(**params)
        method.layout_ = method._layout(shape)
        settings.append((method.layout_, method._terms(), method._schedule().batch_size))
    assert settings[0] == settings[1]


def test_the_ablation_holds_the_papers_grid_around_the_comparisons_setting():
    ablation = study("lipschitz-ablation")
    cells = [ablation.method(name, "kdd99").params for name in ablation.cells]
    assert len(cells) == 3 * 4 * 9
    assert study("lipschitz").method("lcae", "kdd99").params in cells


def test_the_demo_study_runs_beside_a_table_method_and_a_run_that_diverges(tmp_path):
    demo = yaml.safe_load((studies.ROOT / "workflow/studies/lipschitz-demo.yaml").read_text())
    demo["params"]["alad"]["epochs"] = 15
    wild = {"method": "deep-svdd", "params": {"learning_rate": 1e30}}
    changes = {"results": "out", "classes": [0], "contamination": [0], "variants": {"wild": wild}}
    changes["methods"] = [*demo["methods"], "pca", "wild"]
    studies.Study(tmp_path, demo | changes).run("out/tables.json", cores=1)
    table = (
        pd.read_csv(tmp_path / "out/tables/holdout.csv")
        .query("metric == 'auroc'")
        .dropna(subset="value")
    )
    assert sorted(table["method"]) == ["alad", "deep-svdd", "lcae", "pca"]
    assert table["value"].min() > 0.95
    models = pd.read_csv(tmp_path / "out/tables/models.csv", index_col="method")
    assert models.loc["wild", "status"] == "diverged"
    assert 0 < models.loc["lcae", "lipschitz_ratio"] < 1.5
