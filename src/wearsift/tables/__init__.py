"""The one table reader: files as people save them, in; sensors, assets and times, out."""

from wearsift.tables.options import TableOptions
from wearsift.tables.table import Source, Table, read_table

__all__ = ["Source", "Table", "TableOptions", "read_table"]
