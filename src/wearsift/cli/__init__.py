"""The command line. Commands import the numeric libraries themselves, so help comes at once."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import wearsift
from wearsift.cli import demo, fitting, scoring, studies
from wearsift.cli.terminal import printable
from wearsift.errors import InputError

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(fitting.inspect)
app.command()(fitting.fit)
app.command()(scoring.score)
app.command()(fitting.backtest)
app.command()(studies.compare)
app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[SNAKEMAKE ARGUMENTS]",
)(studies.run)
app.command()(studies.methods)
app.command()(demo.demo)


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Find the machine that needs a look, from sensor history with unlabelled faults in it."""
    if version or context.invoked_subcommand is None:
        print(f"wearsift {wearsift.__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A failure is one line on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the console may lack the letters of a name
    if arguments is None:
        # Searching the libraries' objects for garbage, on import and at exit, takes half a second.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
    try:
        status = app(arguments, prog_name="wearsift", standalone_mode=False) or 0
        sys.stdout.flush()
        return status
    except typer.TyperException as error:
        return _fail(error.format_message(), status=2)
    except typer.Abort:
        return _fail("interrupted", status=130)
    except InputError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _fail("out of memory: use fewer rows or columns")
    except Exception as error:
        if os.environ.get("WEARSIFT_DEBUG"):
            raise
        return _fail(f"unexpected {type(error).__name__}: {error} (WEARSIFT_DEBUG=1 shows where)")


def _fail(message: str, status: int = 1) -> int:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and print a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    print(f"wearsift: error: {printable(message)}", file=sys.stderr)
    return status
