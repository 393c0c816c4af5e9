"""Materialized views and streaming tables."""

from pathlib import Path

import pytest
from pyspark.errors import AnalysisException

from headrace.runtime.context import UnsupportedError
from tests.support.lakehouse import rows


@pytest.fixture(autouse=True)
def source(spark):
    spark.sql("CREATE TABLE source AS SELECT 1 id")


def test_a_materialized_view_changes_only_when_it_is_refreshed(spark):
    schema = spark.catalog.currentDatabase()
    spark.sql("CREATE MATERIALIZED VIEW m (total) COMMENT 'sums' AS SELECT sum(id) FROM source")
    spark.sql("INSERT INTO source VALUES (2)")
    assert rows(spark.sql("SELECT total FROM m")) == [(1,)]
    spark.conf.set("spark.databricks.delta.write.txnAppId", "not of refreshes")
    spark.conf.set("spark.databricks.delta.write.txnVersion", "1")
    spark.sql("USE default")
    spark.sql(f"REFRESH MATERIALIZED VIEW {schema}.m")
    spark.sql(f"USE {schema}")
    assert rows(spark.table("m")) == [(3,)]
    with pytest.raises(AnalysisException, match="ALREADY_EXISTS"):
        spark.sql("CREATE MATERIALIZED VIEW m AS SELECT 1 id")
    spark.sql("CREATE OR REPLACE MATERIALIZED VIEW m (id STRING NOT NULL) AS SELECT max(id) FROM source")
    spark.sql("REFRESH MATERIALIZED VIEW m FULL")
    assert rows(spark.table("m")) == [("2",)]
    spark.sql("DROP MATERIALIZED VIEW m")
    assert not spark.catalog.tableExists("m")


def test_a_streaming_table_takes_new_rows_until_a_full_refresh(spark):
    create = "CREATE OR REFRESH STREAMING TABLE s AS SELECT source.id * {} AS id FROM STREAM(source)"
    spark.sql(create.format(10))
    spark.sql("CREATE STREAMING TABLE counted AS SELECT count(*) n FROM STREAM source AS x")
    spark.sql("INSERT INTO source VALUES (2)")
    spark.sql(create.format(100))
    spark.sql("REFRESH STREAMING TABLE s")
    spark.sql("REFRESH TABLE counted")
    assert (rows(spark.table("s")), rows(spark.table("counted"))) == ([(10,), (200,)], [(2,)])
    spark.sql("DELETE FROM source WHERE id = 2")
    with pytest.raises(AnalysisException, match="DELTA_SOURCE"):
        spark.sql("REFRESH STREAMING TABLE s")
    spark.sql("REFRESH STREAMING TABLE s FULL")
    spark.sql("INSERT INTO source VALUES (3)")
    spark.sql("REFRESH STREAMING TABLE s")
    assert rows(spark.table("s")) == [(100,), (300,)]


def test_a_streaming_table_of_files_gains_their_new_columns(spark, volume, on_disk):
    (on_disk / "a.csv").write_text("id\n1\n")
    files = f"STREAM read_files('{volume}', format => 'csv')"
    spark.sql(f"CREATE OR REFRESH STREAMING TABLE s AS SELECT *, _metadata.file_name AS file FROM {files}")
    (on_disk / "b.csv").write_text("id,name\n2,bob\n")
    spark.sql("REFRESH STREAMING TABLE s")
    assert rows(spark.table("s").select("id", "name", "file")) == [(1, None, "a.csv"), (2, "bob", "b.csv")]


@pytest.mark.parametrize(
    "definition",
    [
        "MATERIALIZED VIEW d (id STRING NOT NULL, p INT) PARTITIONED BY (p) COMMENT 'c' AS SELECT id, 2 p FROM source",
        "STREAMING TABLE d (n) TBLPROPERTIES (a = 'b') AS SELECT id FROM STREAM(source)",
    ],
)
def test_the_shown_statement_makes_the_same_again(spark, definition):
    def state():
        return spark.sql("SHOW CREATE TABLE d").first()[0].split(), spark.table("d").schema, rows(spark.table("d"))

    spark.sql(f"CREATE {definition}")
    before, shown = state(), spark.sql("SHOW CREATE TABLE d").first()[0]
    spark.sql(f"DROP {definition.partition(' d ')[0]} d")
    spark.sql(shown)
    assert state() == before
    assert "headrace." not in shown


def test_vacuum_deletes_the_files_of_earlier_refreshes(spark):
    spark.sql("CREATE MATERIALIZED VIEW m AS SELECT * FROM source")
    spark.sql("REFRESH MATERIALIZED VIEW m")
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
    folder = Path(spark.sql("VACUUM m RETAIN 0 HOURS").first().path)
    assert (len(list(folder.glob("*.parquet"))), rows(spark.table("m"))) == (1, [(1,)])
    with pytest.raises(AnalysisException, match="only REFRESH"):
        spark.sql("DELETE FROM m")


def test_what_is_refused(spark, volume):
    spark.sql("CREATE MATERIALIZED VIEW m AS SELECT * FROM source")
    spark.sql("CREATE STREAMING TABLE s AS SELECT * FROM STREAM(source)")
    path = spark.sql("DESCRIBE DETAIL m").first().location
    with pytest.raises(AnalysisException, match="only REFRESH"):
        spark.table("source").write.mode("overwrite").save(path)
    for statement in (
        f"DELETE FROM delta.`{path}`",
        "INSERT INTO m VALUES (5)",
        "DELETE FROM s",
        "UPDATE m SET id = 5",
        "TRUNCATE TABLE s",
        "CREATE OR REPLACE TABLE m AS SELECT 5 id",
        f"COPY INTO s FROM '{volume}' FILEFORMAT = CSV",
    ):
        with pytest.raises(AnalysisException, match="only REFRESH"):
            spark.sql(statement)
    for statement, words in {
        "CREATE MATERIALIZED VIEW x SCHEDULE EVERY 1 HOUR AS SELECT 1 id": "SCHEDULE",
        "CREATE STREAMING TABLE x (CONSTRAINT c EXPECT (id > 0)) AS SELECT * FROM STREAM(source)": "EXPECT",
        "CREATE STREAMING TABLE x AS SELECT DISTINCT id FROM STREAM(source)": "distinct",
        "CREATE STREAMING TABLE x AS SELECT * FROM source": "reads a STREAM",
        "DROP MATERIALIZED VIEW source": "not a materialized view",
    }.items():
        with pytest.raises((UnsupportedError, AnalysisException), match=words):
            spark.sql(statement)
    assert (rows(spark.table("m")), rows(spark.table("s")), spark.catalog.tableExists("x")) == ([(1,)], [(1,)], False)
