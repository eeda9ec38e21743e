"""Read a gzipped file, inside `raw.reading`."""

import gzip
import zlib
from pathlib import Path


def gunzipped(path: Path) -> bytes:
    try:
        return gzip.decompress(path.read_bytes())
    except (EOFError, zlib.error) as error:
        raise ValueError(f"it is damaged or cut short ({error})") from None
