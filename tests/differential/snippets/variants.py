"""The VARIANT type."""

from tests.differential.tables import SETUP, named

VIEW = """
texts = ['"a\\\\"b"', '1', '1.50', 'true', 'null', '{"k":"x","l":[1,2]}', None]
v = spark.createDataFrame(list(enumerate(texts)), "id int, j string").select("id", F.parse_json("j").alias("v"))
v.createOrReplaceTempView("v")
"""
SETUP += VIEW
SETUP += """
def of(*texts):
    return spark.createDataFrame([(text,) for text in texts], "j string").select("j", F.parse_json("j").alias("v"))
"""

SNIPPETS = named(r"""
cast_to_text: spark.sql('SELECT id, cast(v AS STRING) AS r FROM v')
column_to_text: v.select('id', v.v.cast('string').alias('r'))
field_to_text: spark.sql("SELECT id, variant_get(v, '$.k')::string AS r FROM v")
path_to_text: spark.sql("SELECT id, v:k::string AS r FROM v")
get_text: spark.sql("SELECT id, variant_get(v, '$', 'string') AS r FROM v")
get_field: spark.sql("SELECT id, variant_get(v, '$.k', 'string') AS p, variant_get(v, '$.l[1]', 'int') AS q FROM v")
get_object_as_text: spark.sql("SELECT id, variant_get(v, '$.l', 'string') AS r FROM v")
try_get_number: spark.sql("SELECT id, try_variant_get(v, '$', 'double') AS r FROM v")
cast_to_number: spark.sql('SELECT cast(v AS INT) AS r FROM v WHERE id = 1')
cast_text_to_number: of('"12"').select(F.col('v').cast('int').alias('r'))
cast_overflows: of('3000000000').select(F.col('v').cast('int').alias('r'))
get_int: of('"12"', '-1.5', 'true', 'null', '7').select('j', F.variant_get('v', '$', 'int').alias('r'))
get_long: of('3000000000', '9007199254740993').select('j', F.variant_get('v', '$', 'bigint').alias('r'))
get_decimal: of('1.255', '"1.25"', '3').select('j', F.variant_get('v', '$', 'decimal(5,2)').alias('r'))
get_date: of('"2024-01-02"').select(F.variant_get('v', '$', 'date').alias('r'))
get_timestamp: of('"2024-01-02T03:04:05+01:00"').select(F.variant_get('v', '$', 'timestamp').alias('r'))
get_boolean: of('true', '"false"', '1', '0').select('j', F.variant_get('v', '$', 'boolean').alias('r'))
get_bad_int: of('"abc"').select(F.variant_get('v', '$', 'int').alias('r'))
get_array: of('[1,2]').select(F.variant_get('v', '$', 'array<int>').alias('r'))
try_get_int: of('"abc"', '3000000000', '{"a":1.5}', '"1.5"').select('j', F.try_variant_get('v', '$', 'int').alias('r'))
try_get_epoch: of('1700000000').select(F.try_variant_get('v', '$', 'timestamp').alias('r'))
long_fraction: of('12345678901234567.891').select(F.to_json('v').alias('r'))
grouped_text: spark.sql('SELECT cast(v AS STRING) AS k, count(*) AS r FROM v GROUP BY cast(v AS STRING)')
cast_to_varchar: spark.sql('SELECT id, cast(v AS VARCHAR(99)) AS r FROM v')
names: spark.sql("SELECT cast(v AS STRING), bigint(ts) FROM v JOIN t USING (id)").columns
to_json: v.select('id', F.to_json('v').alias('r'))
is_null: v.select('id', F.is_variant_null('v').alias('p'), v.v.isNull().alias('q'))
malformed: t.select(F.to_json(F.parse_json('j')).alias('r'))
""")

REJECTED = ("get_bad_int", "malformed")
RAISES = ("get_array",)
LISTED = {
    "cast_text_to_number": "A `VARIANT` cast to a number or a date",
    "cast_overflows": "A `VARIANT` cast to a number or a date",
    "cast_to_varchar": "keeps its quotes",
    "long_fraction": "`parse_json` keep about 16 digits",
    "try_get_epoch": "`try_variant_get` of a number as a timestamp",
}
