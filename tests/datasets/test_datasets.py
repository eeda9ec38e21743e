"""The readers, on small files in each publisher's layout."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import signal, stats

from wearsift.datasets import adbench, cbm, cmapss, femto, scania, simulated, skab, smd, tep
from wearsift.datasets.base import Dataset
from wearsift.datasets.femto_features import FEATURES, burst_features
from wearsift.errors import InputError

RNG = np.random.default_rng(0)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def lines(numbers, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in np.asarray(numbers).tolist())


def write_scania(folder, last_row="pos" + ",7" * 170):
    header = "class" + "".join(f",c{column}" for column in range(170))
    licence = "This file is part of a dataset, with a licence.\r\n\r\n" * 10
    write(folder / scania.FILES[0], f"{licence}{header}\r\nneg,na{',1.5' * 169}\r\n")
    write(folder / scania.FILES[1], f"{header}\n{last_row}\n")


def test_scania_skips_the_licence_and_reads_na_as_missing(tmp_path):
    write_scania(tmp_path)
    data = scania.load(tmp_path)
    np.testing.assert_array_equal(data.X[:, :2], [[np.nan, 1.5], [7, 7]])
    assert data.labels.tolist() == [0, 1]
    assert (data.columns[0], data.partial) == ("c0", "2 of 76,000 rows")


@pytest.mark.parametrize(
    "row", ["pos,1,2", "maybe" + ",7" * 170, "pos,text" + ",7" * 169, "pos,inf" + ",7" * 169, ""]
)
def test_a_malformed_scania_file_is_named_with_its_address(tmp_path, row):
    write_scania(tmp_path, row)
    with pytest.raises(InputError, match=r"aps_failure_test_set\.csv.*https://archive"):
        scania.load(tmp_path)


def test_skab_cuts_each_run_after_400_rows(tmp_path):
    header = ";".join(["datetime", *skab.SENSORS, "anomaly", "changepoint"])
    rows = [
        f"2020-03-09 10:{n // 60:02}:{n % 60:02}{';1.5' * 8};{n // 402}.0;0.0" for n in range(403)
    ]
    path = write(tmp_path / "data/other/10.csv", "\r\n".join([header, *rows]))
    data = skab.load(tmp_path)
    assert (data.X.shape, set(data.assets)) == ((403, 8), {"other-10"})
    assert (list(np.flatnonzero(data.test)), data.labels.sum()) == ([400, 401, 402], 1)
    assert data.time[-1] - data.time[0] == np.timedelta64(402, "s")
    assert data.partial.startswith("1 of 34 runs")
    write(path, "\n".join([header, rows[0].replace("1.5", "high")]))
    with pytest.raises(InputError, match=r"10\.csv.*github"):
        skab.load(tmp_path)


def test_tep_gives_each_test_run_the_transposed_healthy_history(tmp_path):
    history, faulty, later = RNG.random((500, 52)), RNG.random((9, 52)), RNG.random((170, 52))
    files = {"d00": history.T, "d04": faulty, "d00_te": later, "d04_te": later}
    for name, numbers in files.items():
        write(tmp_path / f"{name}.dat", lines(numbers, "  "))
    data = tep.load(tmp_path)
    own = data.assets == "d04"
    np.testing.assert_array_equal(data.X[own], np.vstack([history, later]))
    np.testing.assert_array_equal(data.fault_runs["d04"], faulty)
    assert list(data.test[own]) == [False] * 500 + [True] * 170
    assert list(data.labels[own]) == [0] * 660 + [1] * 10
    assert (data.labels[~own].sum(), list(data.fault_runs)) == (0, ["d04"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X": [["a"]]}, "rows of numbers"),
        ({"labels": [0, 1]}, "labels needs one value for each of 3 rows"),
        ({"labels": [1, -1, 1]}, "labels must be 0 or 1"),
        ({"columns": ["a"]}, "2 columns, and 1 names"),
        ({"columns": ["load", "b"], "conditions": ["Load"]}, "did you mean 'load'"),
    ],
)
def test_a_users_dataset_is_checked(given, message):
    with pytest.raises(InputError, match=message):
        Dataset(**{"X": np.zeros((3, 2))} | given)


def write_machine(folder, name, readings, labels):
    write(folder / f"ServerMachineDataset/test/machine-{name}.txt", readings)
    write(folder / f"ServerMachineDataset/test_label/machine-{name}.txt", labels)


def test_smd_stacks_the_machines_that_are_there(tmp_path):
    write_machine(tmp_path, "3-10", lines(np.full((1, 38), 0.5), ","), "1\n")
    write_machine(tmp_path, "3-2", lines(np.zeros((2, 38)), ","), "0\n1\n")
    data = smd.load(tmp_path)
    assert data.assets.tolist() == ["machine-3-2", "machine-3-2", "machine-3-10"]
    assert (data.X[:, 0].tolist(), data.labels.tolist()) == ([0, 0, 0.5], [0, 1, 1])
    assert data.partial.startswith("2 of 28 machines")


@pytest.mark.parametrize(
    ("readings", "labels", "part"),
    [
        ("1," * 37 + "1\n", "0\n0\n", "test_label"),
        ("1," * 37 + "1\n", "2\n", "test_label"),
        ("1," * 37 + "1\n1,1", "0\n0\n", "test"),
        ("1," * 37 + "\n", "0\n", "test"),
        ("<html>Not found</html>", "0\n", "test"),
        ("", "", "test"),
    ],
)
def test_a_malformed_smd_file_is_named(tmp_path, readings, labels, part):
    write_machine(tmp_path, "1-1", readings, labels)
    with pytest.raises(InputError, match=rf"^\S*{part}/machine-1-1\.txt: .*github"):
        smd.load(tmp_path)


def test_cbm_labels_follow_the_rule_and_the_coefficients_are_no_features(tmp_path):
    decay = [[0.98, 0.985], [0.979, 1.0], [1.0, 0.984], [0.9799999999, 1.0]]
    write(tmp_path / "data.txt", lines(np.c_[np.ones((4, 16)), decay], "   "))
    data = cbm.load(tmp_path)
    assert data.X.shape == (4, len(data.columns)) == (4, 16)
    assert data.labels.tolist() == [0, 1, 1, 0]
    assert cbm.load(tmp_path, turbine_below=0).labels.tolist() == [0, 1, 0, 0]
    assert cbm.load(tmp_path, compressor_below=0.99).labels.tolist() == [1, 1, 1, 1]
    with pytest.raises(InputError, match="turbine_below"):
        cbm.load(tmp_path, turbine_below=98)


def test_cmapss_sorts_by_cycle_and_keeps_settings_only_where_they_vary(tmp_path):
    rows = [[2, 1, *[30] * 24], [1, 2, *[20] * 24], [1, 1, 0, 0, 0, *[10] * 21]]
    for subset in (1, 2):
        write(tmp_path / f"train_FD00{subset}.txt", lines(rows, " "))
    single, six = cmapss.load(1, tmp_path), cmapss.load(2, tmp_path)
    assert single.assets.tolist() == ["engine-001", "engine-001", "engine-002"]
    assert (single.X[:, 0].tolist(), single.conditions) == ([10, 20, 30], [])
    assert (six.X[:, 0].tolist(), six.conditions) == ([0, 20, 30], six.columns[:3])
    assert single.partial.startswith("2 of 100 engines")


def test_adbench_reads_arrays_and_never_unpickles(tmp_path):
    source = adbench.SOURCES["adbench-pima"]
    np.savez(tmp_path / "29_Pima.npz", X=[[1, 2], [3, 4]], y=[0, 1])
    assert source.load(tmp_path).labels.tolist() == [0, 1]
    for arrays in ({"X": np.array([[{}]]), "y": [0]}, {"X": [[1]]}, {"X": [[1]], "y": [0, 1]}):
        np.savez(tmp_path / "29_Pima.npz", **arrays)
        with pytest.raises(InputError, match=r"29_Pima\.npz"):
            source.load(tmp_path)
    assert len(adbench.SOURCES) == 47
    assert adbench.FILES["magic-gamma"] == "22_magic.gamma.npz"


@pytest.mark.parametrize("module", [adbench, cbm, cmapss, femto, scania, smd])
def test_an_empty_folder_is_named_with_where_to_get_the_data(tmp_path, module):
    with pytest.raises(InputError, match=rf"{tmp_path}.*Get the data from https://"):
        next(iter(module.SOURCES.values())).load(tmp_path)


def test_features_of_a_sine_match_the_hand_worked_values():
    tone = 3 + 2 * np.sin(2 * np.pi * 6400 * np.arange(2560) / 25_600 + np.pi / 4)  # ±√2 only
    found = dict(zip(FEATURES, burst_features(tone), strict=True))
    del found["envelope_kurtosis"]  # of rounding noise
    hann = np.array([1, 4, 1]) / 6  # a tone's power leaks into the bins 50 Hz to each side
    spectral = [6400, 50 / 3**0.5, stats.entropy(hann) / np.log(257), 1]
    expected = [2**0.5, 8**0.5, 0, 1, 1, 1, 0, *spectral]
    np.testing.assert_allclose(list(found.values()), expected, atol=1e-6)


def test_moments_match_scipy_and_a_flat_burst_is_missing():
    burst = RNG.gamma(2, size=2560)
    found = dict(zip(FEATURES, burst_features(burst), strict=True))
    envelope = np.abs(signal.hilbert(burst - burst.mean()))
    assert found["skewness"] == pytest.approx(stats.skew(burst))
    assert found["kurtosis"] == pytest.approx(stats.kurtosis(burst) + 3)
    assert found["envelope_kurtosis"] == pytest.approx(stats.kurtosis(envelope) + 3)
    flat = burst_features(np.full(2560, 0.1))
    assert flat[0] == 0 and np.isnan(flat[FEATURES.index("kurtosis")])


def write_burst(path, size, separator=",", hour=9, samples=2560):
    wave = size * np.resize([1, -1], samples)
    clock = np.full((samples, 4), hour)
    return write(path, lines(np.c_[clock, wave, 2 * wave], separator))


def test_femto_reads_each_full_run_once_in_the_order_of_its_files(tmp_path):
    write_burst(tmp_path / "Full_Test_Set/Bearing1_4/acc_00010.csv", 3, ";", hour=1)
    write_burst(tmp_path / "Full_Test_Set/Bearing1_4/acc_00002.csv", 2, ";")
    write(tmp_path / "Full_Test_Set/Bearing1_4/temp_00001.csv", "8;9;47;9;70.0\n")
    write_burst(tmp_path / "Test_set/Bearing1_4/acc_00001.csv", 9)
    write_burst(tmp_path / "Test_set/Bearing1_5/acc_00001.csv", 9)
    write_burst(tmp_path / "Learning_set/Bearing1_1/acc_00001.csv", 1)
    data = femto.load(1, tmp_path)
    assert data.assets.tolist() == ["Bearing1_1", "Bearing1_4", "Bearing1_4"]
    rms = data.X[:, [data.columns.index("h_rms"), data.columns.index("v_rms")]]
    np.testing.assert_allclose(rms, [[1, 2], [2, 4], [3, 6]])
    assert data.partial == "2 of 7 runs, 3 of 14,647 bursts"
    with pytest.raises(InputError, match="no run of condition 2"):
        femto.load(2, tmp_path)
    write_burst(tmp_path / "Learning_set/Bearing1_1/acc_00002.csv", 1, samples=100)
    with pytest.raises(InputError, match=r"acc_00002\.csv: a burst has 2560 samples"):
        femto.load(1, tmp_path)


REAL = Path(__file__).parents[2] / "data"


@pytest.mark.skipif(not (REAL / "femto-features").exists(), reason="needs real FEMTO data")
def test_femto_features_match_the_reference_table():
    import pandas as pd

    data, table = femto.load(2, REAL / "femto"), pd.read_csv(REAL / "femto-features/femto-2.csv")
    expected = table.loc[table.bearing.isin(data.assets), data.columns]
    np.testing.assert_allclose(data.X, expected, rtol=1e-6)


@pytest.mark.parametrize("name", simulated.SOURCES)
def test_simulations_are_seeded_and_of_their_kind(name):
    source = simulated.SOURCES[name]
    data = source.load()
    np.testing.assert_array_equal(data.X, source.load().X)
    assert data.X[0, -1] != source.load(seed=1).X[0, -1]
    assert source.simulated and data.X.shape[1] == len(data.columns)
    assert (data.labels is None) == (source.task == "degradation")
    if source.per_asset:
        assert all(0.02 < data.labels[data.assets == a].mean() < 0.15 for a in set(data.assets))


def test_dataset_modules_import_nothing_heavy():
    heavy = "{'numba', 'pandas', 'pooch', 'pyarrow', 'scipy', 'sklearn', 'torch'}"
    code = f"import sys, wearsift.names as n; n.sources(); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
