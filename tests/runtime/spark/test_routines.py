"""SQL functions, variables and EXECUTE IMMEDIATE."""

from datetime import date

import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F  # noqa: N812

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark.sql import run_script
from tests.support.lakehouse import rows


@pytest.fixture
def sql(spark):
    yield lambda script, **widgets: rows(run_script(script, widgets, markers="notebook"))
    spark.metastore.variables.clear()
    spark.metastore.temporary_functions.clear()


def test_a_function_takes_arguments_by_position_name_and_default(spark, sql):
    schema = spark.catalog.currentDatabase()
    sql("CREATE FUNCTION area(x INT, y INT DEFAULT 2 COMMENT 'h') RETURNS DOUBLE COMMENT 'c' RETURN x * area.y")
    assert sql("SELECT area(1 + 2), area(y => 5, x => '2'), area(area(2), 3), area(1.9)") == [(6.0, 10.0, 12.0, 2.0)]
    assert spark.sql("SELECT area(1)").columns == [f"workspace.{schema}.area(1)"]
    frame = spark.range(3).toDF("y").where("area(y) > 0").withColumn("z", F.expr("area(y, y)"))
    assert rows(frame.selectExpr("z", f"{schema}.area(1, y) AS a")) == [(1.0, 1.0), (4.0, 2.0)]
    sql("CREATE VIEW v AS SELECT area(4) AS a; CREATE OR REPLACE FUNCTION area(x INT) RETURN -x; USE default")
    assert sql(f"SELECT * FROM {schema}.v") == [(-4,)]
    sql(f"DROP FUNCTION {schema}.area; DROP FUNCTION IF EXISTS {schema}.area")
    with pytest.raises(AnalysisException, match="UNRESOLVED_ROUTINE"):
        sql(f"SELECT * FROM {schema}.v")


def test_an_argument_is_evaluated_once_and_is_not_captured(sql):
    sql("CREATE TEMP FUNCTION same(a STRING) RETURN a = a; CREATE FUNCTION token() RETURN uuid()")
    assert sql("SELECT DISTINCT same(uuid()) AS a, same(token()) AS b FROM range(20)") == [(True, True)]
    sql("CREATE FUNCTION shifted(n INT) RETURN transform(array(1, 2), x -> x + n)")
    assert sql("SELECT shifted(x) FROM VALUES (10) AS v(x)") == [([11, 12],)]
    sql("CREATE TABLE names AS SELECT * FROM VALUES (1, 'a'), (2, 'b') AS v(id, name)")
    sql("CREATE FUNCTION name_of(id INT) RETURNS STRING RETURN SELECT max(name) FROM names WHERE id = name_of.id")
    assert sql("SELECT name_of(1)") == [("a",)]
    assert sql("SELECT name_of(o.id) FROM names o") == [("a",), ("b",)]
    with pytest.raises(UnsupportedError, match="alias of its own"):
        sql("SELECT name_of(id) FROM names")


def test_a_function_reads_fields_and_paths_of_its_parameters(sql):
    sql("CREATE FUNCTION pick(s STRUCT<a: INT, b: INT>, j STRING, v VARIANT) RETURN s.b + j:k::int + v:k::int")
    assert sql("""SELECT pick(named_struct('a', 1, 'b', 2), '{"k": 10}', parse_json('{"k": 100}'))""") == [(112,)]


def test_a_table_function(sql):
    sql("CREATE FUNCTION below(n INT) RETURNS TABLE (i INT, m STRING) RETURN SELECT id, n FROM range(9) WHERE id < n")
    sql("CREATE FUNCTION again(n INT) RETURNS TABLE RETURN SELECT i, n FROM below(n + 1)")
    assert sql("SELECT b.i, m FROM below(2) b") == [(0, "2"), (1, "2")]
    assert sql("SELECT again.i, n FROM again(0)") == [(0, 0)]


def test_functions_are_listed_and_described(spark, sql):
    name = f"workspace.{spark.catalog.currentDatabase()}.f"
    sql("CREATE FUNCTION f(a INT) COMMENT 'c' RETURN a + 1; CREATE TEMPORARY FUNCTION g() RETURN 1")
    assert sql("SHOW USER FUNCTIONS") == [("g",), (name,)]
    assert sql("SHOW FUNCTIONS LIKE 'uppe*'") == [("upper",)]
    described = {" ".join(line.split()) for (line,) in sql("DESCRIBE FUNCTION EXTENDED f")}
    assert described >= {f"Function: {name}", "Type: SCALAR", "Input: a INT", "Returns: INT", "Body: a + 1"}
    spark.catalog.registerFunction("in_python", lambda: 1, "int")
    assert [spark.catalog.functionExists(each) for each in ("f", "g", "upper", "in_python", "h")] == [True] * 4 + [
        False
    ]
    assert spark.catalog.getFunction("f").description == "c"
    assert [each.isTemporary for each in spark.catalog.listFunctions(pattern="f|g")] == [False, True]


def test_a_variable_keeps_its_value_and_type_and_yields_to_a_column(spark, sql):
    sql("DECLARE id INT DEFAULT 7; DECLARE VARIABLE day = DATE'2024-02-29'; DECLARE r = rand(); DECLARE s STRING")
    assert spark.sql("SELECT id, day, s, r = r AS same").first().asDict() == {
        "id": 7,
        "day": date(2024, 2, 29),
        "s": None,
        "same": True,
    }
    assert sql("SELECT id, session.id AS v, year(day) FROM range(9) WHERE id = system.session.id + 1") == [(8, 7, 2024)]
    assert sql("SELECT -n AS id FROM VALUES (1), (2) AS v(n) ORDER BY id LIMIT 1") == [(-2,)]
    assert sql("SELECT z FROM (SELECT 5 AS id) a, LATERAL (SELECT id AS z)") == [(5,)]
    assert sql("SELECT z FROM (SELECT 5 AS id) a, (SELECT id AS z)") == [(7,)]
    assert sql("SELECT e FROM (SELECT array(5) AS id) a LATERAL VIEW explode(id) x AS e") == [(5,)]
    assert sql("SELECT to_json(struct(id))") == [('{"id":7}',)]
    assert rows(spark.range(1).selectExpr("id", "month(day)")) == [(0, 2)]
    assert sql("SET VAR id = id + 1, s = 'it\\'s ' || id; SELECT id, s") == [(8, "it's 7")]
    assert sql("SET VAR (id, s) = (SELECT max(id), 5 FROM range(3)); SELECT id, s") == [(2, "5")]
    assert sql("SET VARIABLE id = DEFAULT; SELECT id") == [(7,)]
    sql("DROP TEMPORARY VARIABLE id")
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        sql("SELECT id")


@pytest.mark.parametrize(
    "value",
    [
        "array(named_struct('a b', 1.10, 't', TIMESTAMP'2024-01-02 03:04:05.678'), NULL)",
        "map('k', array(X'00ff'))",
        "CAST(array() AS ARRAY<INT>)",
        "CAST(1.1 AS FLOAT)",
        "CAST('-inf' AS DOUBLE)",
    ],
)
def test_a_variable_holds_any_value(spark, sql, value):
    sql(f"DECLARE v = {value}")
    kept, direct = spark.sql("SELECT v"), spark.sql(f"SELECT {value} AS v")
    assert (kept.dtypes, rows(kept)) == (direct.dtypes, rows(direct))


def test_variables_and_functions_in_changes(sql):
    sql("DECLARE name = 't'; DECLARE n = 5; CREATE FUNCTION twice(a INT) RETURN a * 2")
    sql("CREATE TABLE IDENTIFIER(name || '1') (id INT, n INT); INSERT INTO t1 VALUES (1, n)")
    sql("UPDATE t1 SET n = twice(n) + session.n")
    sql("MERGE INTO t1 USING (SELECT 2 AS id) s ON t1.id = s.id WHEN NOT MATCHED THEN INSERT (id, n) VALUES (s.id, n)")
    assert sql("TABLE t1") == [(1, 15), (2, 5)]
    sql("MERGE INTO t1 USING (SELECT 2 AS id) s ON t1.id = s.id WHEN MATCHED THEN UPDATE SET n = n + length(name)")
    assert sql("TABLE t1") == [(1, 15), (2, 6)]


def test_execute_immediate(sql):
    sql("DECLARE q = 'SELECT ? + ?'; DECLARE total INT; DECLARE text = 'a\\' OR 1'")
    assert sql("EXECUTE IMMEDIATE q INTO total USING 1, 2; SELECT total") == [(3,)]
    assert sql("EXECUTE IMMEDIATE 'SELECT :a, :text' USING (total + 1 AS a, text)") == [(4, "a' OR 1")]
    assert sql("EXECUTE IMMEDIATE 'CREATE TABLE t' || total || ' AS SELECT 1 AS a'; TABLE t3") == [(1,)]


def test_get_argument_is_a_widgets_value(sql):
    assert sql("SELECT getArgument('w'), getArgument('x', 'other')", w="it's :a") == [("it's :a", "other")]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE FUNCTION f(a INT) RETURN a + b", "UNRESOLVED_COLUMN"),
        ("CREATE FUNCTION f(a INT) RETURN a; SELECT f()", "REQUIRED_PARAMETER_NOT_FOUND"),
        ("CREATE FUNCTION f(a INT) RETURN a; SELECT f(1, 2)", "WRONG_NUM_ARGS"),
        ("CREATE FUNCTION f() RETURN 1; SELECT * FROM f()", "NOT_A_TABLE_FUNCTION"),
        ("CREATE FUNCTION f() RETURN 1; CREATE FUNCTION f() RETURN 2", "ROUTINE_ALREADY_EXISTS"),
        ("CREATE FUNCTION f() RETURN 1; CREATE OR REPLACE FUNCTION f() RETURN f() + f()", "CYCLIC"),
        ("CREATE TEMP FUNCTION f() RETURN 1; CREATE VIEW v AS SELECT f() AS a", "INVALID_TEMP_OBJ_REFERENCE"),
        ("DECLARE a = 1; CREATE VIEW v AS SELECT a", "INVALID_TEMP_OBJ_REFERENCE"),
        ("DECLARE a = 1; DECLARE a = 2", "VARIABLE_ALREADY_EXISTS"),
        ("DECLARE a = 1; SET a = 2", "SET VAR"),
        ("DECLARE a = 1; SET VAR (a) = (SELECT id FROM range(2))", "TOO_MANY_ROWS"),
        ("SET VAR a = 1", "UNRESOLVED_VARIABLE"),
        ("SELECT getArgument('w')", "No widget"),
        ("CREATE FUNCTION f() RETURNS INT LANGUAGE PYTHON AS $$ return 1 $$", "support 'LANGUAGE PYTHON"),
        ("BEGIN SELECT 1; END", "support SQL scripting"),
        ("SELECT ai_query('model', 'question')", "support the AI function ai_query"),
        ("CREATE VIEW v WITH METRICS LANGUAGE YAML AS $$ a: b $$", "support 'WITH METRICS"),
        ("CREATE TABLE t (a INT) WITH ROW FILTER f ON (a)", "support .*ROW FILTER"),
        ("CREATE TABLE t (a INT MASK f)", "support .*MASK"),
    ],
)
def test_a_mistake_or_a_missing_feature_is_named(sql, script, message):
    with pytest.raises((AnalysisException, UnsupportedError), match=message):
        sql(script)
