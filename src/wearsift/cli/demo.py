"""The command that writes a simulated fleet."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument

from wearsift.cli.outputs import (
    check_outputs,
    write_all,
)
from wearsift.cli.terminal import quoted, say
from wearsift.errors import InputError


def demo(
    folder: Annotated[Path, Argument(help="Where to write the files.")] = Path(),
) -> None:
    """Write a small simulated fleet to try the commands on."""
    from wearsift.monitoring.demo import demo_tables

    texts = {
        folder / name: table.to_csv(index=False, lineterminator="\n").encode()
        for name, table in demo_tables().items()
    }
    check_outputs([], [], anyones=texts)
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text:
            raise InputError(f"{path} exists, and is not the demo's: name another folder")
    write_all((path, partial(Path.write_bytes, data=text)) for path, text in texts.items())
    history, new, labelled, log = (quoted(path) for path in texts)
    roles = "--asset pump --time timestamp --conditions load"
    say(f"Wrote {history}, {new}, {labelled} and {log}: six simulated pumps. Try:")
    say(f"  wearsift backtest {history} {roles} --maintenance {log} -o backtest")
    say(f"  wearsift fit {history} {roles} --maintenance {log} -o pumps.model")
    say(f"  wearsift score pumps.model {new} -o scores.csv --report fleet.html")
    say(f"  wearsift compare {labelled} --label fault {roles} -o results/pumps")
