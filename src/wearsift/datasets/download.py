"""Checksummed downloads, and taking named files out of zip archives."""

import hashlib
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from wearsift.errors import InputError
from wearsift.storage.atomic import atomic

RETRIES = 4  # of each file, after pauses of 1, 2, 3 and 4 seconds
LARGEST_UNPACKED = 4 * 2**30  # bytes from one archive; the largest here, FEMTO's, needs about half


def fetch(url: str, target: Path, checksum: str | None) -> Path:
    """Download to `target`, unless an earlier attempt did.

    `checksum` is as for `verify`; None leaves the check to the caller, who deletes a bad file.
    """
    import pooch

    if not target.exists():
        name = target.name
        try:
            with atomic(target) as scratch:
                files = pooch.Pooch(scratch.parent, "", {name: None}, {name: url}, RETRIES)
                files.fetch(name, downloader=pooch.HTTPDownloader(chunk_size=2**20))
        except OSError as error:  # the errors of `requests` are among these
            raise InputError(
                f"could not download {url} ({error}); try again, or put a copy under data_dir"
            ) from None
    return target if checksum is None else verify(target, checksum, url)


def verify(path: Path, checksum: str, origin: str) -> Path:
    """Delete and refuse a file that lacks the checksum `sha256:HEX`, `md5:HEX` or `git:BLOB_ID`."""
    kind, _, expected = checksum.partition(":")
    algorithm, head = ("sha1", b"blob %d\0" % path.stat().st_size) if kind == "git" else (kind, b"")
    digest = hashlib.new(algorithm, head, usedforsecurity=False)
    with path.open("rb") as file:
        found = hashlib.file_digest(file, lambda: digest).hexdigest()
    if found != expected:
        path.unlink()
        raise InputError(
            f"{path.name} from {origin} has the checksum {kind}:{found}, not {checksum}: "
            "the download is damaged, or the publisher has changed the file"
        )
    return path


def unzip(archive: Path, folder: Path, *patterns: str) -> list[Path]:
    """Move the members whose paths end in one of the glob patterns into `folder`.

    Each keeps only the part of its path that the pattern matched. The archive is then deleted.
    """
    try:
        with zipfile.ZipFile(archive) as opened:
            wanted = [pair for pattern in patterns for pair in _matching(opened, pattern)]
            if sum(member.file_size for member, _ in wanted) > LARGEST_UNPACKED:
                raise ValueError(f"it unpacks to more than {LARGEST_UNPACKED:,} bytes")
            for member, name in wanted:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with opened.open(member) as source, (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (ValueError, zipfile.BadZipFile, zlib.error) as error:
        archive.unlink()  # or the next attempt would take it for done
        raise InputError(f"{archive.name} is not the expected archive: {error}") from None
    archive.unlink()
    return [folder / name for _, name in wanted]


def _matching(archive: zipfile.ZipFile, pattern: str) -> list[tuple[zipfile.ZipInfo, Path]]:
    depth = len(PurePosixPath(pattern).parts)
    found = []
    for member in archive.infolist():
        path = PurePosixPath(member.filename)
        if path.match(pattern) and not member.is_dir():
            name = Path(*path.parts[-depth:])
            if name.anchor or ".." in name.parts:
                raise ValueError(f"{member.filename!r} leads out of the folder")
            found.append((member, name))
    if not found:
        raise ValueError(f"it holds no {pattern}")
    return found
