import pytest
from pyspark.errors import AnalysisException
from pyspark.sql.functions import col, lit

from headrace.runtime.spark.delta_api.builders import IdentityGenerator
from headrace.runtime.spark.delta_api.tables import DeltaTable
from tests.support.lakehouse import rows

OLD = [(1, "a"), (2, "b"), (3, None)]


@pytest.fixture
def table(spark, volume):
    spark.createDataFrame(OLD, "id int, p string").write.save(f"{volume}/t")
    return DeltaTable.forPath(spark, f"{volume}/t")


def test_merge_with_every_clause(spark, table):
    source = spark.createDataFrame([(1, "gone"), (2, "x"), (8, "y"), (9, "z")], "id int, p string")
    merge = (
        table.alias("old")
        .merge(source.alias("new"), col("old.id") == col("new.id"))
        .whenMatchedDelete("new.p = 'gone'")
        .whenMatchedUpdate(set={"old.p": "concat(old.p, new.p)"})
        .whenNotMatchedInsertAll(col("new.id") == 8)
        .whenNotMatchedInsert(values={"id": col("new.id") * 10})
        .whenNotMatchedBySourceUpdate(set={"p": lit("left")})
    )
    assert rows(merge.execute()) == [(5, 2, 1, 2)]
    assert rows(table.toDF()) == [(2, "bx"), (3, "left"), (8, "y"), (90, None)]
    wider = spark.sql("SELECT 2 AS id, 'w' AS p, 7 AS n").alias("s")
    evolving = table.alias("t").merge(wider, "t.id = s.id").withSchemaEvolution()
    evolving.whenMatchedUpdateAll().whenNotMatchedBySourceDelete().execute()
    assert rows(table.toDF()) == [(2, "w", 7)]


def test_merge_by_the_columns_of_frames(spark, table):
    source, target = spark.createDataFrame([(2, "x"), (9, "y")], "id int, p string"), table.toDF()
    merge = table.merge(source, target.id == source.id)
    merge.whenMatchedUpdate(set={"p": source.p}).whenNotMatchedInsertAll().execute()
    assert rows(table.toDF()) == [(1, "a"), (2, "x"), (3, None), (9, "y")]


@pytest.mark.parametrize(
    ("condition", "value", "doomed"),
    [("p <> 'a'", "id * 10", "p = 'a'"), (col("p") != "a", col("id") * 10, col("p") == "a")],
)
def test_update_delete_and_restore(table, condition, value, doomed):
    table.update(condition, {"id": value})
    table.delete(doomed)
    assert rows(table.toDF()) == [(20, "b"), (3, None)]
    deleted, updated = table.history(2).collect()
    assert (deleted.operation, deleted.operationMetrics["numDeletedRows"]) == ("DELETE", "1")
    assert (updated.operation, updated.operationMetrics["numUpdatedRows"]) == ("UPDATE", "1")
    table.delete()
    table.restoreToTimestamp(updated.timestamp.astimezone().isoformat())
    assert rows(table.toDF()) == [(1, "a"), (20, "b"), (3, None)]
    table.restoreToVersion(0)
    table.optimize().executeZOrderBy("id")
    table.vacuum()
    assert (rows(table.toDF()), table.detail().first().numFiles) == (OLD, 1)


def test_builders(spark, volume):
    for _ in range(2):
        table = (
            DeltaTable.createIfNotExists(spark)
            .tableName("t")
            .addColumn("id", "BIGINT", generatedAlwaysAs=IdentityGenerator(start=5))
            .addColumn("n", "INT", nullable=False)
            .addColumn("twice", "INT", generatedAlwaysAs="n * 2")
            .partitionedBy("twice")
            .property("quality", "gold")
            .comment("numbers")
            .execute()
        )
        spark.sql("INSERT INTO t (n) VALUES (4)")
    assert rows(table.toDF()) == [(5, 4, 8), (6, 4, 8)]
    detail = table.detail().first()
    assert (detail.description, detail.properties["quality"], detail.partitionColumns) == ("numbers", "gold", ["twice"])
    assert not DeltaTable.isDeltaTable(spark, f"{volume}/u")
    DeltaTable.create().location(f"{volume}/u").addColumns(spark.range(1).schema).execute()
    assert DeltaTable.isDeltaTable(spark, f"{volume}/u")
    with pytest.raises(AnalysisException, match="NOT_FOUND"):
        DeltaTable.replace(spark).tableName("missing").addColumn("a", "INT").execute()
    with pytest.raises(AnalysisException, match="NOT_FOUND"):
        DeltaTable.forName(spark, "missing")
