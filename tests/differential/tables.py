"""The tables that most snippets read."""

SETUP = """
from datetime import date, datetime
from decimal import Decimal as D
t = spark.createDataFrame(
    [
        (1, "a", 7, 2147483647, 2**63 - 1, 2.5, D("12.35"), " Ab c ", "12", date(2024, 1, 31),
         datetime(2024, 3, 10, 7, 30, 5, 500000), [3, 1, None, 3], {"x": 1}, '{"a":1,"b":{"c":"x"},"l":[1,2]}'),
        (2, "a", -7, 5, 5, 1e10, D("-0.05"), "žluť,b", " 7 ", date(2023, 1, 1),
         datetime(2023, 12, 31, 23, 59, 59), [], {}, '{"a":null}'),
        (3, "b", 0, 1, 1, -0.125, D("100.00"), "", "-3", date(2024, 2, 29), datetime(2024, 7, 1), [2], {"y": 2}, "{x"),
        (4, None, *[None] * 12),
    ],
    "id int, g string, i int, big int, huge long, x double, m decimal(10,2), s string, n string, d date,"
    "ts timestamp, a array<int>, kv map<string,int>, j string",
)
t.createOrReplaceTempView("t")
u = spark.createDataFrame([("a", 1), ("a", 1), ("c", 2), (None, 3)], "g string, v int")
u.createOrReplaceTempView("u")
w = Window.partitionBy("g").orderBy("id")
"""


def named(lines):
    """Each line is a name, a colon and a source."""
    pairs = [line.split(": ", 1) for line in lines.strip().splitlines()]
    assert len(dict(pairs)) == len(pairs), "a name is used twice"
    return dict(pairs)


def selected(lines):
    """The sources are expressions, which are selected from `t`. Their names are left out."""
    return {
        name: f"r = spark.sql({f'SELECT {expressions} FROM t'!r}); r.toDF(*map(str, range(len(r.columns))))"
        for name, expressions in named(lines).items()
    }
