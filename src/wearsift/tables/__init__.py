"""The one table reader: files as people save them, in; sensors, assets and times, out."""

from wearsift.tables.batches import Source
from wearsift.tables.options import TableOptions
from wearsift.tables.reader import Reader, read_table
from wearsift.tables.table import Table

__all__ = ["Reader", "Source", "Table", "TableOptions", "read_table"]
