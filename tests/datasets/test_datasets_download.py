"""Downloads, from a server that the test starts on the loopback address."""

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from wearsift.datasets import adbench, cbm, cmapss, download, femto, scania, skab, smd, tep
from wearsift.errors import InputError

HELLO_BLOB = "ce013625030ba8dba906f756967f9e9ca394464a"  # git's id of "hello\n"


@pytest.fixture
def server(monkeypatch):
    files, busy = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if busy:
                return self.send_error(busy.pop())
            if self.path[1:] not in files:
                return self.send_error(404)
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(files[self.path[1:]])

    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(
            files=files, busy=busy, address=f"http://127.0.0.1:{running.server_port}"
        )
        running.shutdown()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def checksum(content, kind="sha256"):
    return f"{kind}:{hashlib.new(kind, content).hexdigest()}"


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def publish(server, monkeypatch):
    def point(module, archive, expected):
        server.files["archive"] = archive
        monkeypatch.setattr(module, "ADDRESS", f"{server.address}/archive")
        monkeypatch.setattr(module, "CHECKSUM", expected)

    return point


@pytest.mark.parametrize(
    "expected", [checksum(b"hello\n"), checksum(b"hello\n", "md5"), f"git:{HELLO_BLOB}"]
)
def test_a_file_is_kept_only_with_the_right_checksum(server, tmp_path, expected):
    server.files.update(good=b"hello\n", bad=b"jello\n")
    download.fetch(f"{server.address}/good", tmp_path / "good", expected)
    with pytest.raises(InputError, match="/bad has the checksum"):
        download.fetch(f"{server.address}/bad", tmp_path / "bad", expected)
    with pytest.raises(InputError, match=r"could not download .*/absent.*404"):
        download.fetch(f"{server.address}/absent", tmp_path / "absent", expected)
    assert listing(tmp_path) == ["good"]


def test_a_busy_server_is_asked_again(server, tmp_path):
    server.files["good"] = b"hello"
    server.busy += [503, 503]
    assert download.fetch(f"{server.address}/good", tmp_path / "a", None).read_bytes() == b"hello"


@pytest.mark.parametrize(
    ("archive", "problem"),
    [
        (zipped({"../a.csv": "1"}), "leads out"),
        (zipped({"/a.csv": "1"}), "leads out"),
        (zipped({"x/a.txt": "1"}), "holds no"),
        (zipped({"x/a.csv": "1" * 101}), "more than 100 bytes"),
        (b"<html>", "not a zip"),
    ],
    ids=range(5),
)
def test_a_bad_archive_writes_nothing(tmp_path, monkeypatch, archive, problem):
    monkeypatch.setattr(download, "LARGEST_UNPACKED", 100)
    (tmp_path / "a.zip").write_bytes(archive)
    with pytest.raises(InputError, match=problem):
        download.unzip(tmp_path / "a.zip", tmp_path / "out", "*/*.csv")
    assert listing(tmp_path) == []


def test_scania_takes_its_files_by_base_name(publish, tmp_path):
    archive = zipped({f"../to_uci/{name}": "x" for name in (*scania.FILES, "other.txt")})
    publish(scania, archive, checksum(archive))
    scania.download(tmp_path / "scania")
    assert listing(tmp_path) == sorted(f"scania/{name}" for name in scania.FILES)


def test_cbm_checks_the_file_inside(publish, tmp_path):
    archive = zipped({"UCI CBM Dataset/data.txt": "x", "__MACOSX/._data.txt": "y"})
    publish(cbm, archive, checksum(b"x"))
    cbm.download(tmp_path)
    assert listing(tmp_path) == ["data.txt"]
    publish(cbm, archive, checksum(b"z"))
    with pytest.raises(InputError, match="checksum"):
        cbm.download(tmp_path)


def test_femto_opens_zips_within_zips_and_leaves_the_truncated_runs(publish, tmp_path):
    runs = ["Full_Test_Set/Bearing1_3/acc_00001.csv", "Learning_set/Bearing1_1/acc_00001.csv"]
    inner = {
        "Validation_Set.zip": zipped({runs[0]: "x"}),
        "Training_set.zip": zipped({runs[1]: "x", "Learning_set/Bearing1_1/temp_00001.csv": "x"}),
        "Test_set.zip": zipped({"Test_set/Bearing1_3/acc_00001.csv": "x"}),
    }
    archive = zipped({"10. FEMTO Bearing/FEMTOBearingDataSet.zip": zipped(inner)})
    publish(femto, archive, checksum(archive))
    femto.download(tmp_path)
    assert listing(tmp_path) == runs


def test_cmapss_checks_the_inner_archive(publish, tmp_path):
    inner = zipped(dict.fromkeys(["train_FD001.txt", "train_FD004.txt", "test_FD001.txt"], "x"))
    publish(cmapss, zipped({"6. Turbofan/CMAPSSData.zip": inner}), checksum(inner, "md5"))
    cmapss.download(tmp_path)
    assert listing(tmp_path) == ["train_FD001.txt", "train_FD004.txt"]


def test_smd_fetches_readings_and_labels(server, monkeypatch, tmp_path):
    names = [f"ServerMachineDataset/{part}/machine-1-1.txt" for part in ("test", "test_label")]
    server.files.update(dict.fromkeys(names, b"hello\n"))
    monkeypatch.setattr(smd, "ADDRESS", server.address)
    monkeypatch.setattr(smd, "MACHINES", {"machine-1-1": [HELLO_BLOB] * 2})
    smd.download(tmp_path)
    assert listing(tmp_path) == names


@pytest.mark.parametrize(
    ("module", "runs", "names"),
    [
        (skab, {"other/1": HELLO_BLOB}, ["data/other/1.csv"]),
        (tep, {"d01": [HELLO_BLOB] * 2}, ["d01.dat", "d01_te.dat"]),
    ],
)
def test_skab_and_tep_fetch_each_run(module, runs, names, server, monkeypatch, tmp_path):
    server.files.update(dict.fromkeys(names, b"hello\n"))
    monkeypatch.setattr(module, "ADDRESS", server.address)
    monkeypatch.setattr(module, "RUNS", runs)
    module.download(tmp_path)
    assert listing(tmp_path) == names


def test_adbench_fetches_every_table_and_refuses_a_damaged_one(server, monkeypatch, tmp_path):
    table = io.BytesIO()
    np.savez(table, X=np.zeros((99, 2)), y=np.zeros(99))
    server.files.update(dict.fromkeys(adbench.FILES.values(), table.getvalue()))
    monkeypatch.setattr(adbench, "ADDRESS", server.address)
    with pytest.raises(InputError, match=r"2_annthyroid\.npz has the checksum"):
        adbench.download(tmp_path / "checked")
    monkeypatch.setattr(adbench, "SHA256", {})
    adbench.download(tmp_path / "whole")
    assert len(listing(tmp_path / "whole")) == 47
    server.files["1_ALOI.npz"] = table.getvalue().replace(bytes(800), b"\1" * 800, 1)
    with pytest.raises(InputError, match=r"1_ALOI\.npz.*damaged"):
        adbench.download(tmp_path / "damaged")
    assert not listing(tmp_path / "damaged")
