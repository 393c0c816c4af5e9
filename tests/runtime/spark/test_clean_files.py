"""Sail scans a large file only if it then gives what the parsers do, which tests/differential compares with Spark."""

import pytest

from headrace.runtime.spark import file_reads
from headrace.runtime.spark.records import staging
from tests.support.lakehouse import rows

INFER = {"inferSchema": True}
SCANNED = [
    ("csv", '\ufeffa,b,c\r\n1,"x,\\"y",\r\n-2,"",\r\n', None, {"header": True, **INFER}),
    ("csv", "1,2024-01-02,\n" * 1001 + "1.5,2024-01-02 03:04:05+01:00,TRUE\n", None, INFER),
    (
        "csv",
        '1.995;"a""\nb";NA\n',
        "a decimal(5,2), b string, c int",
        {"sep": ";", "escape": '"', "multiLine": True, "nullValue": "NA"},
    ),
    (
        "csv",
        "1,2024-01-02 03:04:05\n",
        "a int, _corrupt_record string, t timestamp",
        {"timestampFormat": "yyyy-MM-dd HH:mm:ss"},
    ),
    ("json", '{"z": 1, "n": null, "o": {}}\n' * 1001 + '{"z": 1.5, "a": [{"b": "x"}]}\n', None, {}),
    ("json", '{"a": 1.25, "t": "2024-01-02T03:04:05Z", "x": 1}\n', "a decimal(5,2), t timestamp, m int", {}),
    ("json", '{"a": 1}\n', "a int", {"rescuedDataColumn": "r"}),
    ("text", 'a\n\n b,"\n', None, {}),
]
PARSED = [
    *(("csv", f"1,{each}\n", "a int, b int", {}) for each in ("1.9", " 1", "1,2", "3000000000")),
    *(
        ("csv", text, None, {})
        for text in ("1,2\n3\n", '1,"a""b"\n', '1,"C:\\dir"\n', '1,"a\nb"\n', "\ufeff1,2\n", "1\n \n")
    ),
    ("csv", '1,""\n', None, {"nullValue": "NA"}),
    ("csv", "1,2024-01-02\n", "a int, t timestamp", {"timestampFormat": "yyyy-MM-dd HH:mm:ss"}),
    ("csv", "b,a\n1,2\n", "a int, b int", {"header": True, "rescuedDataColumn": "r"}),
    *(("json", f'{{"a": {each}}}\n', "a int", {}) for each in ('"1"', "1.5", "3000000000", "\n1", '1} {"a": 2')),
    ("json", '{"a": 1}\n{"a": "x"}\n', None, {}),
    ("json", '{"a": NaN}\n', None, {}),
    ("json", '{"a": 1.255}\n', "a decimal(5,2)", {}),
    ("json", '{"a": 1, "b": 2}\n', "a int", {"rescuedDataColumn": "r"}),
    ("text", "a\rb\n", None, {}),
]


@pytest.mark.parametrize(("case", "is_scanned"), [(each, each in SCANNED) for each in SCANNED + PARSED])
def test_size_does_not_change_the_result(spark, volume, on_disk, monkeypatch, case, is_scanned):
    kind, text, schema, options = case
    (on_disk / "day=1").mkdir()
    (on_disk / "day=1" / "f").write_bytes(text.encode())
    small = spark.read.load(volume, kind, schema, **options)
    monkeypatch.setattr(file_reads, "LARGE_BYTES", 0)
    if is_scanned:
        monkeypatch.delattr(staging, "read")
    large = spark.read.load(volume, kind, schema, **options)
    assert (large.dtypes, repr(rows(large))) == (small.dtypes, repr(rows(small)))
    if is_scanned:
        assert rows(large.select("*", "_metadata")) == rows(small.select("*", "_metadata"))
