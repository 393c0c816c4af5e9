import json
from datetime import date
from decimal import Decimal

import pandas as pd
import pytest
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql.functions import exists, pandas_udf, udf

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark.results import Form, collect_table
from headrace.runtime.spark.sql import run_script
from tests.support.lakehouse import rows

AWKWARD = "'; DROP TABLE t; -- \\' \"č\" 日本\n:other ${other} {{other}} ?\\"


@pytest.fixture
def t(spark):
    spark.sql("CREATE TABLE t AS SELECT * FROM VALUES (1, 'a'), (2, 'a'), (3, 'b') AS v(id, p)")


def test_names_in_queries(spark, t):
    schema = spark.catalog.currentDatabase()
    for query, expected in {
        "WITH t AS (SELECT * FROM t WHERE id = 1) SELECT t.id FROM t": [(1,)],
        "WITH Picked AS (SELECT 1 AS id) SELECT picked.id FROM picked JOIN PICKED p ON p.id = 1": [(1,)],
        "SELECT id FROM t WHERE id IN (WITH t AS (SELECT 2 AS id) SELECT id FROM t) -- FROM nothing": [(2,)],
        f"SELECT workspace.{schema}.t.id, {schema}.t.p FROM t WHERE id = 3": [(3, "b")],
        "SELECT /*+ BROADCAST(t) */ max(t.id) FROM t JOIN range(3) r ON t.id = r.id;": [(2,)],
        "SELECT * FROM t QUALIFY row_number() OVER (PARTITION BY p ORDER BY id DESC) = 1": [(2, "a"), (3, "b")],
        "SELECT p, rank() OVER (ORDER BY id) AS r FROM t QUALIFY r > 1 ORDER BY id LIMIT 1": [("a", 2)],
        "WITH a AS (SELECT * FROM t), b AS (SELECT DISTINCT p FROM a QUALIFY rank() OVER (ORDER BY id) < 3) "
        "SELECT * FROM b": [("a",)],
    }.items():
        assert rows(spark.sql(query)) == expected, query


def test_views_and_frames_keep_their_meaning_after_use(spark, t):
    schema = spark.catalog.currentDatabase()
    spark.sql("CREATE VIEW v (n) AS SELECT max(id) FROM t")
    spark.sql("CREATE TEMPORARY VIEW w AS SELECT n FROM v")
    spark.sql("CREATE OR REPLACE VIEW v AS SELECT min(id) AS n FROM t")
    frame = spark.table("t")
    with pytest.raises(AnalysisException, match="RECURSIVE_VIEW"):
        spark.sql("CREATE OR REPLACE VIEW v AS SELECT * FROM v")
    with pytest.raises(AnalysisException, match="temporary view w"):
        spark.sql("CREATE VIEW x AS SELECT * FROM w")
    with pytest.raises(AnalysisException, match="is a view"):
        spark.sql("DELETE FROM v")
    spark.sql("USE main.default")
    assert rows(spark.table("w")) == rows(spark.table(f"workspace.{schema}.v")) == [(1,)]
    assert frame.count() == 3


def test_view_can_be_replaced_by_a_frame_that_reads_it(spark):
    spark.range(3).createOrReplaceTempView("v")
    spark.sql("SELECT id + 1 AS id FROM v").createOrReplaceTempView("v")
    assert rows(spark.table("v")) == [(1,), (2,), (3,)]


def test_arguments_stay_values(spark):
    spark.sql("CREATE TABLE IDENTIFIER(:name || '_1') (s STRING)", {"name": "t"})
    spark.sql("INSERT INTO t_1 VALUES (:a), (:b)", {"a": AWKWARD, "b": "b"})
    spark.sql("DELETE FROM IDENTIFIER(concat(:name, '_1')) WHERE s = :b", {"name": "t", "b": "b"})
    assert rows(spark.table("t_1")) == [(AWKWARD,)]
    values = [None, True, -5, 0.1, Decimal("-1.50"), date(2024, 2, 29), b"\0a", [1, 2]]
    assert list(spark.sql(f"SELECT {', '.join('?' * len(values))}", values).first()) == values
    with pytest.raises(PySparkException, match="not a valid name"):
        spark.sql("SELECT * FROM IDENTIFIER(:name)", {"name": "t_1 WHERE true"})
    with pytest.raises(AnalysisException, match="parameter b has no value"):
        spark.sql("SELECT :b")


def test_markers_of_a_notebook(spark):
    script = """SET my.number = 4; -- it's :nothing;
        SELECT :v, ':v', '${n}x$n', $n + ${my.number}, '$other ${other}', '1'::INT, NULL::STRUCT<a:INT> /* ; */;"""
    result = run_script(script, {"v": AWKWARD, "n": "3"}, markers="notebook")
    assert rows(result) == [(AWKWARD, ":v", "3x3", 7, "$other ${other}", 1, None)]
    assert run_script("-- nothing\n;", {}, markers="notebook") is None


def test_markers_of_a_file_whose_result_is_its_last_query(spark, t):
    script = """USE CATALOG {{catalog}}; USE IDENTIFIER({{ schema }});
        SELECT {{v}}, :v, 'a{{v}}', '${v}', count(*) FROM t; DROP TABLE t"""
    parameters = {"catalog": "workspace", "schema": spark.catalog.currentDatabase(), "v": AWKWARD}
    assert rows(run_script(script, parameters, markers="file")) == [(AWKWARD, AWKWARD, f"a{AWKWARD}", "${v}", 3)]
    assert not spark.catalog.tableExists("t")


@pytest.mark.parametrize("markers", ["notebook", "file"])
@pytest.mark.parametrize(
    ("failing", "message"),
    [
        ("SELECT raise_error('boom') FROM range(1); CREATE TABLE later (a INT)", "^boom$"),
        ("SELECT raise_error('boom') FROM range(1)", "^boom$"),
        ("SELECT nope FROM range(1)", r"^\[UNRESOLVED_COLUMN\] A column with the name `nope` cannot be resolved.$"),
        ("SELECT * FROM nope", r"^\[TABLE_OR_VIEW_NOT_FOUND\] The table workspace.s\d+.nope does not exist.$"),
        ("SELECT 1 +", "PARSE_SYNTAX_ERROR"),
        ("SELECT 'open", "not closed"),
    ],
)
def test_error_has_the_line_of_its_statement(spark, failing, message, markers):
    script = f"SELECT ';\r\n';\r\n-- comment\r\n{failing}"
    with pytest.raises(PySparkException, match=message) as caught:
        collect_table(run_script(script, {}, markers=markers), max_rows=1, max_bytes=99, form=Form.TEXT)
    assert caught.value.sql_line == 4
    assert not spark.catalog.tableExists("later")


def test_collected_values(spark):
    frame = spark.sql(
        """SELECT 1 AS a, true AS a, NULL, 1.50, double('NaN'), DATE'2024-01-02', TIMESTAMP'2024-01-02 03:04:05',
        X'6162', map('č', array(1)), named_struct('x', 1)"""
    )
    shared = [None, "1.50", "NaN", "2024-01-02", "2024-01-02T03:04:05.000Z", "YWI="]
    table = collect_table(frame, max_rows=1, max_bytes=999, form=Form.JSON)
    assert table["columns"][:2] == ["a", "a"]
    assert (table["rows"], table["truncated"]) == ([[1, True, *shared, {"č": [1]}, {"x": 1}]], False)
    table = collect_table(frame, max_rows=1, max_bytes=999, form=Form.TEXT)
    assert table["rows"] == [["1", "true", *shared, '{"č":[1]}', '{"x":1}']]


@pytest.mark.parametrize("limits", [{"max_rows": 2, "max_bytes": 99}, {"max_rows": 99, "max_bytes": 7}])
def test_collected_rows_are_cut_at_a_limit(spark, limits):
    table = collect_table(spark.sql("SELECT * FROM range(10) ORDER BY id DESC"), **limits, form=Form.JSON)
    assert table == {"columns": ["id"], "rows": [[9], [8]], "truncated": True}


def test_python_functions_pandas_and_display(spark, capsys):
    frame = spark.createDataFrame(pd.DataFrame({"n": [1]}))
    frame = frame.select(
        udf(lambda n: n + 1, "long")("n").alias("a"), pandas_udf(lambda n: n * 3, "long")("n").alias("b")
    )
    assert frame.toPandas().to_dict("records") == [{"a": 2, "b": 3}]
    frame.display()
    assert "|2  |3  |" in capsys.readouterr().out


def test_files(spark, volume, on_disk):
    (on_disk / "ceny 表.csv").write_bytes("\ufeffid,název\r\n1,žluť\r\n".encode())
    assert rows(spark.sql(f"SELECT id, název FROM read_files('{volume}')")) == [(1, "žluť")]
    for path in ("dbfs:/out/a b", "/Workspace/out č", f"{volume}/out"):
        spark.range(3).write.json(path)
        with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
            spark.range(1).write.json(path)
        with pytest.raises(AnalysisException, match="boom"):
            spark.sql("SELECT raise_error('boom') AS id").write.json(path, mode="overwrite")
        spark.read.json(path).filter("id > 0").write.json(path, mode="overwrite")
        spark.range(1).write.json(path, mode="append")
        assert rows(spark.sql(f"SELECT * FROM json.`{path}`")) == [(0,), (1,), (2,)]


def test_refused_paths(spark, volume):
    spark.range(1).write.save(f"{volume}/t")
    with pytest.raises(AnalysisException, match="is a Delta table"):
        spark.read.parquet(f"{volume}/t")
    with pytest.raises(AnalysisException, match="is a Delta table"):
        spark.range(1).write.parquet(f"{volume}/t", mode="overwrite")
    with pytest.raises(AnalysisException, match="not in an existing volume"):
        spark.range(1).write.csv(f"{volume}_missing/x")
    with pytest.raises(UnsupportedError, match="s3://"):
        spark.locations.local("s3://bucket/key")


def test_short_spellings_of_versions_and_pivots(spark, t):
    spark.sql("DELETE FROM t WHERE id > 1")
    assert rows(spark.sql("SELECT t.id, '@v1' FROM t@v0 WHERE id > 2")) == [(3, "@v1")]
    assert rows(spark.sql("SELECT old.id FROM t@V1 old")) == [(1,)]
    with pytest.raises(PySparkException, match="2001-02-03"):
        spark.sql("SELECT * FROM t@20010203040506007").collect()
    spark.sql("CREATE VIEW wide AS SELECT * FROM (SELECT * FROM t@v0) PIVOT (sum(id) FOR p IN ('a', 'b'))")
    assert rows(spark.table("wide")) == [(3, 3)]


def test_filters_with_lambdas_on_stored_rows(spark, volume):
    spark.sql("CREATE TABLE t AS SELECT id, array(id, 0) AS a, 'x y' AS s FROM range(3)")
    spark.table("t").write.parquet(f"{volume}/p")
    for source in ("t", "t VERSION AS OF 0", f"parquet.`{volume}/p`"):
        query = f"SELECT * FROM (SELECT id, filter(a, i -> i > 1) AS big FROM {source}) WHERE size(big) > 0"
        assert rows(spark.sql(query)) == [(2, [2])]
    frame = spark.table("t")
    frame.where(exists(frame.a, lambda i: i == 1)).select(frame.id).write.saveAsTable("u")
    assert rows(spark.table("u")) == [(1,)]
    spark.sql("UPDATE t SET s = 'z' WHERE exists(a, i -> i > 0)")
    assert rows(spark.sql("SELECT id FROM t WHERE initcap(s) = 'X Y'")) == [(0,)]


def test_to_json_gives_strings(spark, t):
    texts = spark.table("t").orderBy("id").toJSON()
    assert texts.collect() == ['{"id":1,"p":"a"}', '{"id":2,"p":"a"}', '{"id":3,"p":"b"}']
    assert texts.map(json.loads).first() == {"id": 1, "p": "a"}
    with pytest.raises(UnsupportedError, match=r"RDD\.reduce"):
        texts.reduce(max)


def test_a_schema_with_a_location_keeps_its_tables_in_the_home(spark):
    spark.sql("CREATE DATABASE placed LOCATION 'dbfs:/mnt/placed.db' COMMENT 'old style'")
    spark.range(1).write.saveAsTable("placed.t")
    assert rows(spark.table("placed.t")) == [(0,)]
    assert spark.metastore.get("schema", ["placed"])["storage_root"] == "dbfs:/mnt/placed.db"


def test_pysparks_own_assertions(spark, t):
    from pyspark.testing import assertDataFrameEqual

    assertDataFrameEqual(spark.table("t"), spark.table("t").orderBy("p", "id", ascending=False))
    with pytest.raises(AssertionError, match="DIFFERENT_ROWS"):
        assertDataFrameEqual(spark.table("t"), spark.table("t").where("id > 1"))
