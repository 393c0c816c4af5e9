"""GROUP BY ALL, ORDER BY ALL, * EXCEPT, TABLE and JSON paths."""

from decimal import Decimal

import pytest
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import functions as F  # noqa: N812

from headrace.runtime.context import UnsupportedError
from tests.support.lakehouse import rows

DOCUMENT = (
    '{"Owner": "a\\"é", "n": null, "zip code": 7, "big": 12345678901234567890.10, "a": {"b": [1, {"c": true}]},'
    ' "books": [{"isbn": "x"}, {}], "grid": [[1, 2], [3]]}'
)


@pytest.fixture
def t(spark):
    spark.sql("CREATE TEMP VIEW t AS SELECT * FROM VALUES (1, 'a', 10), (2, 'a', 20), (3, NULL, 5) AS v(id, g, n)")


@pytest.fixture
def docs(spark):
    frame = spark.createDataFrame([(1, DOCUMENT), (2, "{broken"), (3, None)], "id int, raw string")
    frame.createOrReplaceTempView("docs")
    return frame


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT sum(n) + 1, upper(g) AS u, 7 FROM t GROUP BY ALL ORDER BY ALL", [(6, None, 7), (31, "A", 7)]),
        ("SELECT count(*), try_sum(n) FROM t WHERE id > 9 GROUP BY ALL", [(0, None)]),
        ("SELECT g, count(*) FILTER (WHERE n > 10) FROM t GROUP BY ALL HAVING g = 'a'", [("a", 1)]),
        ("SELECT * EXCEPT (id, N), max(n) FROM t GROUP BY ALL ORDER BY ALL", [(None, 5), ("a", 20)]),
        ("SELECT *, count(*) FROM (SELECT g FROM t) GROUP BY ALL ORDER BY ALL DESC", [("a", 2), (None, 1)]),
        ("SELECT g, id FROM t ORDER BY ALL DESC NULLS FIRST LIMIT 2", [(None, 3), ("a", 2)]),
        ("SELECT g, sum(n) FROM t GROUP BY ALL QUALIFY rank() OVER (ORDER BY sum(n)) = 1", [(None, 5)]),
        ("SELECT * EXCEPT (b.id, a.g, a.n) FROM t a JOIN t b ON a.id = b.id + 2", [(3, "a", 10)]),
        ("SELECT a.* EXCEPT (g), b.n FROM t a JOIN t b ON a.id = b.id + 2", [(3, 5, 10)]),
        ("WITH w AS (SELECT * EXCEPT (g) FROM t) SELECT * EXCEPT (n) FROM w ORDER BY ALL", [(1,), (2,), (3,)]),
        ("SELECT id FROM t EXCEPT (SELECT id FROM t WHERE id < 3)", [(3,)]),
        ("SELECT count(*) FROM (TABLE t UNION ALL TABLE t)", [(6,)]),
        ("TABLE t ORDER BY n LIMIT 1", [(3, None, 5)]),
    ],
)
def test_a_shorthand_gives_the_rows_of_its_long_form(spark, t, query, expected):
    assert list(map(tuple, spark.sql(query).collect())) == expected


def test_except_works_in_select_expr_and_refuses_what_it_cannot_remove(spark, t):
    assert spark.table("t").selectExpr("0 AS z", "* EXCEPT (g)", "1 AS y").columns == ["z", "id", "n", "y"]
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        spark.sql("SELECT * EXCEPT (nope) FROM t")
    with pytest.raises(UnsupportedError, match="field of a struct"):
        spark.sql("SELECT * EXCEPT (s.id) FROM (SELECT struct(id, g) AS s FROM t)")


def test_a_path_reads_a_json_string(spark, docs):
    expected = {
        "raw:owner": 'a"é',
        "raw:['Owner']": 'a"é',
        "raw:['owner']": None,
        "raw:n": None,
        "docs.raw:`Zip Code`::int + 1": 8,
        "raw:big::decimal(22, 2)": Decimal("12345678901234567890.10"),
        "raw:a": '{"b":[1,{"c":true}]}',
        "raw:a.b[1].c::boolean": True,
        "raw:a.b[2]": None,
        "(raw:a):b[0]": "1",
        "trim(raw):books[*].isbn": '["x",null]',
        "raw:grid[*][*]": "[1,2,3]",
    }
    first, *others = spark.sql(
        f"SELECT {', '.join(f'{e} AS c{i}' for i, e in enumerate(expected))} FROM docs ORDER BY id"
    ).collect()
    assert dict(zip(expected, first, strict=True)) == expected
    assert {value for row in others for value in row} == {None}
    named = spark.sql("SELECT raw:a.b, raw:n::int, CAST(NULL AS struct<a:int,b:map<int,int>>) s FROM docs")
    assert named.columns == ["b", "n", "s"]
    with pytest.raises(PySparkException, match="different cases"):
        spark.sql("""SELECT '{"a": 1, "A": 2}':a""").collect()


def test_a_path_works_in_every_clause(spark, docs):
    grouped = spark.sql(
        "SELECT raw:a.b[0]::int AS k, count(*) FROM docs GROUP BY raw:a.b[0]::INT ORDER BY raw:a.b[0]::int DESC"
    )
    assert list(map(tuple, grouped.collect())) == [(1, 1), (None, 2)]
    assert rows(spark.sql("SELECT x.id FROM docs x LEFT SEMI JOIN docs y ON x.raw:owner = y.raw:OWNER")) == [(1,)]
    exploded = "SELECT e FROM docs LATERAL VIEW explode(from_json(raw:grid[0], 'array<int>')) x AS e"
    assert rows(spark.sql(exploded)) == [(1,), (2,)]


def test_a_path_reads_a_variant(spark, docs):
    found = spark.sql(
        "WITH w AS (SELECT parse_json(raw) v FROM docs WHERE id = 1) "
        "SELECT v:a.b, v:Owner::string, v:owner::string AS lower, v:n::string, v:a.b[0]::int AS i, "
        "CAST(v:Owner AS STRING) AS c, try_cast(v:Owner AS int) AS t FROM w"
    )
    assert found.dtypes[0] == ("b", "variant")
    first, *others = found.first()
    assert (first.toPython(), others) == ([1, {"c": True}], ['a"é', None, None, 1, 'a"é', None])


def test_a_path_works_in_column_expressions_and_changes(spark, docs):
    chosen = docs.where("raw:`zip code` = 7").withColumn("v", F.parse_json("raw"))
    found = chosen.withColumn("o", F.expr("raw:owner")).selectExpr("o", "v:a.b[0]::int", "raw:a.b[0] AS x")
    assert (found.columns, rows(found)) == (["o", "b", "x"], [('a"é', 1, "1")])
    docs.write.saveAsTable("stored")
    spark.sql(
        "MERGE INTO stored s USING docs d ON s.id = d.id WHEN MATCHED AND d.raw:a IS NULL THEN UPDATE SET raw = d.raw:n"
    )
    assert spark.table("stored").where("raw IS NULL").count() == 2
    spark.sql("DELETE FROM stored WHERE raw:a.b[0]::int = 1")
    assert rows(spark.table("stored").select("id")) == [(2,), (3,)]


def test_an_alias_later_in_its_own_select(spark):
    for query, expected in {
        "SELECT id + 1 AS a, A * 2 b, b + a AS c FROM range(2)": [(1, 2, 3), (2, 4, 6)],
        "SELECT id + 10 AS id, id + 1 AS a, a * 2 FROM range(1)": [(10, 1, 2)],
        "WITH w AS (SELECT sum(id) AS total, total / 2 AS half FROM range(4)) SELECT half FROM w": [(3.0,)],
    }.items():
        assert rows(spark.sql(query)) == expected
    for value in ("rand()", "explode(array(1, 2))"):
        with pytest.raises(UnsupportedError, match="the alias a"):
            spark.sql(f"SELECT {value} AS a, a + 1")
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        spark.sql("SELECT a * 2, id AS a FROM range(1)")
