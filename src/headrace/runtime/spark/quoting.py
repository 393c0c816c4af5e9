"""Checks the quoted values of CSV files, which Sail reads otherwise than Spark."""

import codecs
import mmap
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from headrace.runtime.spark.records.csv_records import Csv


def is_plain(file: Path, parser: Csv) -> bool:
    r"""Whether Sail finds the fields that Spark does. It would drop the backslash of "C:\dir", for one."""
    dialect = parser.dialect
    if len(dialect.separator.encode()) > 1 or not (dialect.quote + dialect.escape).isascii():
        return False
    q, e, s = (re.escape(each) for each in (dialect.quote, dialect.escape or dialect.quote, dialect.separator))
    breaks = r"\r" if dialect.is_multiline else r"\r\n"
    # Sail reads "" as NULL, which it is only without a nullValue.
    value = rf"{q}(?:[^{q}{e}{breaks}]++|{e}[{q}{e}]){'+' if parser.null else '*'}+{q}(?![^{s}\r\n])"
    with _content(file) as data:
        start = data[:4]
        if not start[:1].strip() or (start.startswith(codecs.BOM_UTF8) and not parser.has_header):
            return False
        if not q or data.find(dialect.quote.encode()) < 0:
            return True
        return bool(re.fullmatch(rf"(?:[^{q}]++|(?<![^{s}\r\n]){value})*+".encode(), data))


@contextmanager
def _content(file: Path) -> Iterator[bytes | mmap.mmap]:
    """Decompressed, and not held in memory."""
    with pa.input_stream(file) as stream, file.open("rb") as raw, tempfile.TemporaryFile() as unpacked:
        is_compressed = isinstance(stream, pa.CompressedInputStream)
        if is_compressed:
            shutil.copyfileobj(stream, unpacked)
        source = unpacked if is_compressed else raw
        if source.seek(0, 2):
            with mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ) as data:
                yield data
        else:
            yield b""
