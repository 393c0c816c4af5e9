"""Left to itself, Sail gives wrong data and no error in each of these cases."""

import math
import shutil

import pyarrow as pa
import pyarrow.parquet
import pytest
from deltalake import DeltaTable
from pyspark.errors import AnalysisException
from pyspark.sql.functions import broadcast, col, current_catalog, expr, lit

from headrace.runtime.context import UnsupportedError
from tests.support.lakehouse import rows

OLD = [("a", 1), ("b", 2), (None, 3)]
MODE = "spark.sql.sources.partitionOverwriteMode"


@pytest.fixture
def path(volume):
    return f"{volume}/tabulka č 表"


def table(spark, path, columns="p STRING, id INT", partitions="PARTITIONED BY (p)"):
    """`t`, which is also at the path."""
    spark.sql(f"CREATE TABLE t ({columns}) {partitions} LOCATION '{path}'")
    spark.sql("INSERT INTO t VALUES ('a', 1), ('b', 2), (NULL, 3)")


def data(spark, values, where="true"):
    frame = spark.createDataFrame(values, "p string, id int").filter(where)
    frame.createOrReplaceTempView("new")
    return frame


def replacing(new):
    return new.write.mode("overwrite").option("REPLACEwhere", "p = 'a'")


REPLACE_WHERE = {
    "saveAsTable": lambda spark, new, path: replacing(new).saveAsTable("t"),
    "insertInto": lambda spark, new, path: replacing(new).insertInto("t"),
    "save": lambda spark, new, path: replacing(new).save(path),
    "v2": lambda spark, new, path: new.writeTo("t").overwrite(col("p") == "a"),
    "v2 by path": lambda spark, new, path: new.writeTo(f"delta.`{path}`").overwrite(expr("p = 'a'")),
    "sql": lambda spark, new, path: spark.sql("INSERT INTO t REPLACE WHERE p = 'a' SELECT * FROM new"),
    "sql by path": lambda spark, new, path: spark.sql(
        f"INSERT INTO delta.`{path}` REPLACE WHERE p = 'a' SELECT * FROM new"
    ),
}


@pytest.mark.parametrize("partitions", ["PARTITIONED BY (p)", ""])
@pytest.mark.parametrize("route", REPLACE_WHERE)
def test_replace_where_replaces_only_matching_rows_and_refuses_others(spark, path, route, partitions):
    table(spark, path, partitions=partitions)
    for outside in ("b", None):
        with pytest.raises(AnalysisException, match="DELTA_REPLACE_WHERE_MISMATCH"):
            REPLACE_WHERE[route](spark, data(spark, [("a", 8), (outside, 9)]), path)
    assert rows(spark.table("t")) == OLD
    REPLACE_WHERE[route](spark, data(spark, [("a", 8), ("b", 9)], where="id = 8"), path)
    assert rows(spark.table("t")) == [("a", 8), ("b", 2), (None, 3)]


def dynamic(new):
    return new.write.mode("overwrite").option("partitionOverwriteMode", "DYNAMIC")


DYNAMIC = {
    "option saveAsTable": lambda spark, new, path: dynamic(new).partitionBy("p").saveAsTable("t"),
    "option insertInto": lambda spark, new, path: dynamic(new).insertInto("t"),
    "option save": lambda spark, new, path: dynamic(new).save(path),
    "v2": lambda spark, new, path: new.writeTo("t").overwritePartitions(),
    "setting saveAsTable": lambda spark, new, path: new.write.mode("overwrite").saveAsTable("t"),
    "setting insertInto": lambda spark, new, path: new.write.insertInto("t", overwrite=True),
    "setting save": lambda spark, new, path: new.write.save(path, mode="overwrite"),
    "setting sql": lambda spark, new, path: spark.sql("INSERT OVERWRITE t SELECT * FROM new"),
    "setting sql partition": lambda spark, new, path: spark.sql("INSERT OVERWRITE t PARTITION (p) SELECT * FROM new"),
}


@pytest.mark.parametrize("route", DYNAMIC)
def test_dynamic_overwrite_keeps_other_partitions(spark, path, route):
    table(spark, path)
    if route.startswith("setting"):
        spark.sql(f"SET {MODE} = dynamic")
    DYNAMIC[route](spark, data(spark, []), path)
    DYNAMIC[route](spark, data(spark, [("a", 8), (None, 9), ("it's č", 7)]), path)
    assert rows(spark.table("t")) == [("it's č", 7), ("a", 8), ("b", 2), (None, 9)]


def test_dynamic_overwrite_by_two_typed_columns(spark):
    days = "SELECT date_add(DATE'2024-01-01', int(id)) AS d, id % 2 = 0 AS even, {} AS n FROM range({})"
    spark.sql(days.format(0, 40)).write.partitionBy("d", "even").saveAsTable("t")
    spark.sql(days.format(1, 30)).writeTo("t").overwritePartitions()
    assert rows(spark.sql("SELECT n, count(*) FROM t GROUP BY n")) == [(0, 10), (1, 30)]


def test_partial_overwrite_of_plain_files_is_refused(spark, path):
    data(spark, OLD).write.partitionBy("p").parquet(path)
    with pytest.raises(UnsupportedError, match="dynamic"):
        dynamic(data(spark, [("a", 8)])).partitionBy("p").parquet(path)
    with pytest.raises(UnsupportedError, match="replaceWhere"):
        replacing(data(spark, [("a", 8)])).parquet(path)
    assert rows(spark.read.parquet(path).select("p", "id")) == OLD


APPENDS = {
    "saveAsTable": lambda new, path, options: new.write.mode("append").options(**options).saveAsTable("t"),
    "save": lambda new, path, options: new.write.mode("append").options(**options).save(path),
    "v2": lambda new, path, options: new.writeTo("t").options(**options).append(),
    "v2 by path": lambda new, path, options: new.writeTo(f"delta.`{path}`").options(**options).append(),
}


@pytest.mark.parametrize("route", APPENDS)
def test_extra_column_is_refused_or_added_beside_a_not_null_one(spark, path, route):
    table(spark, path, "p STRING, id INT NOT NULL")
    new = spark.sql("SELECT 5 AS extra, 4 AS ID, 'c' AS p")
    with pytest.raises(AnalysisException, match="no column extra"):
        APPENDS[route](new, path, {})
    APPENDS[route](new, path, {"mergeSchema": True})
    assert rows(spark.table("t")) == [("a", 1, None), ("b", 2, None), ("c", 4, 5), (None, 3, None)]
    assert [field.nullable for field in spark.table("t").schema] == [True, False, True]


CREATIONS = {
    "saveAsTable": lambda spark, new: new.write.partitionBy("p").saveAsTable("t"),
    "v2": lambda spark, new: new.writeTo("t").partitionedBy("p").create(),
    "v2 replace": lambda spark, new: new.writeTo("t").partitionedBy(col("p")).createOrReplace(),
    "sql": lambda spark, new: spark.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT * FROM {new}", new=new),
}


@pytest.mark.parametrize("route", CREATIONS)
def test_new_table_is_delta_and_nullable_with_columns_in_order(spark, route):
    CREATIONS[route](spark, spark.sql("SELECT 'a' AS p, 'x' AS v, named_struct('n', 1) AS s"))
    spark.sql("INSERT INTO t SELECT 'b', NULL, named_struct('n', NULL)")
    assert rows(spark.sql("SELECT p, v, s.n FROM t")) == [("a", "x", 1), ("b", None, None)]
    log = DeltaTable(spark.metastore.get("table", ["t"])["storage_location"])
    assert (log.version(), [field.name for field in log.schema().fields]) == (1, ["p", "v", "s"])


def test_path_without_a_format_is_delta_in_the_folder_that_was_named(spark, path, on_disk):
    spark.range(2).write.save(path)
    assert [each.name for each in on_disk.iterdir()] == ["tabulka č 表"]
    assert DeltaTable(on_disk / "tabulka č 表").count() == 2
    assert rows(spark.read.load(f"dbfs:{path}")) == [(0,), (1,)]


@pytest.mark.parametrize("source", ["csv", "json", "parquet", "text", "delta"])
def test_missing_path_is_an_error(spark, volume, source):
    for path in (f"{volume}/missing", f"{volume}/*.{source}", "dbfs:/missing", "/Workspace/missing"):
        with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
            spark.read.schema("value string").format(source).load(path)
    for query in (
        f"SELECT * FROM {source}.`{volume}/missing`",
        f"SELECT * FROM read_files('{volume}/missing', format => '{source}')",
        f"CREATE TEMP VIEW v USING {source} OPTIONS (path '{volume}/missing')",
    ):
        with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
            spark.sql(query)


def test_one_missing_path_among_several_is_an_error(spark, volume, on_disk):
    (on_disk / "a.csv").write_text("1\n")
    with pytest.raises(AnalysisException, match=r"b\.csv"):
        spark.read.csv([f"{volume}/a.csv", f"{volume}/b.csv"])


def test_files_that_went_away_after_the_read_are_an_error(spark, volume, on_disk):
    spark.range(2).write.json(f"{volume}/in")
    frame = spark.read.schema("id long").json(f"{volume}/in")
    shutil.rmtree(on_disk / "in")
    for action in (frame.count, lambda: frame.write.saveAsTable("t")):
        with pytest.raises(AnalysisException, match="moved or deleted"):
            action()
    assert not spark.catalog.tableExists("t")


def test_temporary_views_show_the_table_as_it_is_now(spark):
    spark.sql("CREATE TABLE t AS SELECT 1 AS id")
    spark.sql("CREATE TEMP VIEW from_sql AS SELECT * FROM t")
    spark.table("t").createTempView("from_frame")
    spark.table("t").createOrReplaceGlobalTempView("g")
    spark.sql("INSERT INTO t VALUES (2)")
    for view in ("from_sql", "FROM_FRAME", "global_temp.g"):
        assert rows(spark.sql(f"SELECT * FROM {view}")) == rows(spark.table(view)) == [(1,), (2,)]


def test_subfolders_are_read_only_when_asked_for(spark, volume, on_disk):
    (on_disk / "archive").mkdir()
    (on_disk / "archive" / "old.csv").write_text("old\n")
    (on_disk / "new.csv").write_text("new\n")
    for path in (volume, f"{volume}/*.csv", f"{volume}/{{new,other}}.csv"):
        assert rows(spark.read.csv(path)) == [("new",)]
    assert rows(spark.read.csv(volume, recursiveFileLookup=True)) == [("new",), ("old",)]


def test_nan_is_not_read_as_the_only_other_number(spark, volume, on_disk):
    values = "SELECT * FROM VALUES (double('NaN'), 1), (1.5D, 2) AS v(x, id)"
    spark.sql(f"CREATE TABLE t AS {values}")
    spark.sql(f"INSERT OVERWRITE t {values}")
    spark.sql(f"INSERT INTO t {values}")
    spark.sql(f"CREATE TABLE only_x AS SELECT x FROM ({values})")
    pyarrow.parquet.write_table(pa.table({"x": [math.nan, 1.5]}), on_disk / "f")
    spark.sql("OPTIMIZE t")
    for source, count in (("t", 2), ("t VERSION AS OF 0", 1), ("only_x", 1), (f"parquet.`{volume}/f`", 1)):
        assert sum(math.isnan(row.x) for row in spark.sql(f"SELECT x FROM {source}").collect()) == count


def test_json_field_that_first_occurs_late_is_read(spark, volume, on_disk):
    (on_disk / "f").write_text('{"a": 1}\n' * 2000 + '{"a": 1, "z": 2}\n')
    assert rows(spark.read.json(f"{volume}/f").distinct()) == [(1, 2), (1, None)]


def test_file_options_work_or_are_refused(spark, volume, on_disk):
    (on_disk / "f").write_text("NA,-1\nb,2\n")
    assert rows(spark.read.csv(f"{volume}/f", nullValue="NA")) == [("b", "2"), (None, "-1")]
    assert rows(spark.read.csv(f"{volume}/f", "a string, b int", nullValue="-1")) == [("NA", None), ("b", 2)]
    with pytest.raises(UnsupportedError, match="badRecordsPath"):
        spark.read.option("badRecordsPath", volume).csv(f"{volume}/f")
    with pytest.raises(UnsupportedError, match="encoding"):
        spark.range(1).write.json(f"{volume}/out", encoding="cp1250")
    with pytest.raises(UnsupportedError, match="replaceUsing"):
        spark.range(1).write.options(replaceUsing="id").saveAsTable("t")


def test_time_zone_other_than_utc_is_refused(spark):
    spark.sql("SET TIME ZONE 'Etc/UTC'")
    with pytest.raises(UnsupportedError, match="Europe/Prague"):
        spark.conf.set("spark.sql.session.timeZone", "Europe/Prague")
    with pytest.raises(UnsupportedError, match="Asia/Tokyo"):
        spark.sql("SET TIME ZONE 'Asia/Tokyo'")


@pytest.mark.parametrize("value", ["-1.5", "X'61'"])
def test_partition_values_that_would_be_garbled_are_refused(spark, value):
    with pytest.raises(UnsupportedError, match="partitioning by p"):
        spark.sql(f"CREATE TABLE t PARTITIONED BY (p) AS SELECT {value} AS p, 1 AS id")


def test_current_names_are_the_workspaces(spark):
    schema = spark.catalog.currentDatabase()
    (row,) = spark.sql("SELECT current_catalog(), concat(current_schema(), '!') AS s, current_user() AS u").collect()
    assert row.asDict() == {"current_catalog()": "workspace", "s": f"{schema}!", "u": "tester"}
    assert rows(spark.range(1).select(current_catalog(), expr("current_database()"))) == [("workspace", schema)]


def test_a_column_is_dropped_by_its_qualified_name(spark):
    people = spark.createDataFrame([(1, "x"), (2, "y")], "id int, secret string")
    joined = people.alias("a").join(broadcast(people.alias("b")), expr("a.id + 1 = b.id")).withColumn("n", lit(0))
    assert rows(joined.drop(col("B.id"), joined["a.secret"])) == [(1, "y", 0)]
    assert rows(joined.drop(expr("a.id"), col("b.secret"))) == [("x", 2, 0)]
    assert joined.drop(col("b.other"), col("c.id"), "b.id").columns == joined.columns
    with pytest.raises(UnsupportedError, match=r"dropping r\.id"):
        spark.sql("SELECT * FROM range(1) r").drop(col("r.id"))
