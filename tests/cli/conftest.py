import pytest

from wearsift.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder. Returns what it printed or, if it `fails`, its error."""
    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        status = main(line.split())
        out, err = capsys.readouterr()
        assert bool(status) == fails, err
        assert len(err.splitlines()) == fails and "unexpected" not in err
        run.printed += out + err
        return err if fails else out

    run.printed = ""
    return run
