"""The table reader's options, declared once for all the commands that read a table."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

_OPTIONS = {  # name: (placeholder, help)
    "asset": ("COLUMN", "The column that names the machine."),
    "time": ("COLUMN", "The column of dates, or of numbers such as a cycle; or two: Date,Clock."),
    "label": ("COLUMN", "The column that marks known faults: 1, true, yes..."),
    "conditions": ("COLUMNS", "Columns of the operating point, such as load,speed."),
    "ignore": ("COLUMNS", "Columns to leave out."),
    "tag": ("COLUMN", "With a row for each tag and time: the column of the tags."),
    "value": ("COLUMN", "And the column of their readings."),
    "quality": ("COLUMN", "A column that says whether a reading is good."),
    "tag_pattern": ("PATTERN", "Takes the machine from the tag: '{asset}.{sensor}'."),
    "file_pattern": ("PATTERN", "Takes names from the paths: '{asset}/{sensor}.csv'."),
    "every": ("STEP", "Put the readings on one time grid, such as 10min."),
    "include": ("COLUMNS", "Sensors to keep although they look like an id or a time."),
    "fault_labels": ("LABELS", "The labels that mean a fault, such as leak,wear."),
    "date_order": ("dmy|mdy|ymd", "How to read a date such as 03/04/2026."),
    "timezone": ("ZONE", "Of times that name none, such as Europe/Berlin."),
    "duplicates": ("first|last|all", "Which to keep of rows with one asset and time."),
    "drop_incomplete": ("", "Leave out rows that have no asset or no time."),
    "decimal": (".|,", "The decimal mark, for numbers such as 1,234."),
    "separator": ("SIGN", "What separates the columns, such as ; or tab."),
    "encoding": ("NAME", "If not UTF-8, UTF-16 or Western European, such as cp1251."),
    "sheet": ("NAME", "The sheet of a workbook."),
}
_LISTS = ("conditions", "ignore", "include", "fault_labels")

Command = Callable[..., Any]


def reads_tables(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Add the options to a command, which gets those that were given as its `table` argument."""
    names = [name for name in _OPTIONS if name not in without]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: Any) -> Any:
            given = {name: value for name in names if (value := arguments.pop(name))}
            lists = {name: split(given[name]) for name in _LISTS if name in given}
            return command(**arguments, table=given | lists)

        own = dict(inspect.signature(command).parameters)
        del own["table"]
        # The columns' roles come first in the help; the ways to settle a doubt come last.
        added = [_parameter(name) for name in names]
        roles = sum(name in names for name in ("asset", "time", "label", "conditions", "ignore"))
        parameters = [*added[:roles], *own.values(), *added[roles:]]
        with_options.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
        )
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def split(lists: list[str]) -> list[str]:
    """Names separated by commas, from an option that may also be repeated. Quotes hold a comma."""
    import csv

    rows = csv.reader((" ".join(text.splitlines()) for text in lists), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def as_arguments(table: dict[str, Any]) -> list[str]:
    """The options as they are typed."""
    import csv
    import io

    arguments = []
    for name, value in ((name, table[name]) for name in _OPTIONS if table.get(name)):
        if name in _LISTS:
            csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
            value = line.getvalue()
        arguments += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
    return arguments


def _parameter(name: str) -> inspect.Parameter:
    placeholder, help = _OPTIONS[name]
    kind: Any = list[str] | None if name in _LISTS else str | None if placeholder else bool
    option = typer.Option(f"--{name.replace('_', '-')}", metavar=placeholder or None, help=help)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if placeholder else False,
        annotation=Annotated[kind, option],
    )
