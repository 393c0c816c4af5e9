"""Expressions and DataFrame steps, on columns, since constant folding hides faults."""

SETUP = '''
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
'''

# A name, and an expression that is selected from `t`.
_EXPRESSIONS = """
null_safe: i <=> NULL, i = NULL, i IN (7, NULL), i NOT IN (7, NULL)
coalesce: coalesce(i, x), nvl(s, 'z'), nullif(i, 0), nvl2(i, 1, 2)
greatest: greatest(i, big), least(i, x)
case: CASE WHEN i > 0 THEN i ELSE x END
logic: i > 0 AND NULL, i > 0 OR NULL, i BETWEEN 0 AND 7
text_to_int: cast(trim(n) AS INT)
padded_text_to_int: cast(n AS INT)
try_padded_text_to_int: try_cast(n AS INT)
padded_text_to_double: try_cast(n AS DOUBLE)
text_to_decimal: try_cast(n AS DECIMAL(5,1))
bad_text_to_int: cast(s AS INT)
try_bad_text: try_cast(s AS INT), try_cast(s AS DATE)
double_to_long: cast(x AS BIGINT)
double_overflows_int: cast(x AS INT)
long_overflows_int: cast(huge AS INT)
decimal_to_int: cast(m AS INT)
double_to_decimal: cast(x AS DECIMAL(20,2))
decimal_narrowed: cast(m AS DECIMAL(5,1))
double_as_text: cast(x AS STRING)
decimal_as_text: cast(m AS STRING)
timestamp_as_text: cast(ts AS STRING), cast(d AS STRING)
array_as_text: cast(a AS STRING)
struct_as_text: cast(struct(i, g) AS STRING)
booleans: cast(i AS BOOLEAN), cast(i > 0 AS INT), cast(i > 0 AS STRING)
timestamp_to_long: cast(ts AS BIGINT), cast(ts AS DOUBLE)
long_to_timestamp: cast(big AS TIMESTAMP)
date_casts: cast(ts AS DATE), cast(d AS TIMESTAMP)
timestamp_text_to_date: cast(cast(ts AS STRING) AS DATE)
int_overflow: big + 1
long_overflow: huge * 2
try_add: try_add(big, 1), try_multiply(huge, 2)
division: i / 2, i div 2, i % 3, pmod(i, 3)
division_by_zero: 1 / i
try_divide: try_divide(1, i)
decimal_sum: m + m, m - 1
decimal_product: m * m, m * 1.1
decimal_division: m / 3
decimal_ratio: m / (m + 1)
decimal_with_double: m * x
round: round(x), round(x, 2), round(i, -1)
round_decimal: round(m, 1)
bround: bround(x), bround(x, 2)
floor: floor(x), ceil(x), floor(m), ceil(m)
roots: abs(i), sqrt(i), power(i, 2), sign(x)
logarithms: ln(i), log10(i)
bits: i & 3, i | 8, shiftleft(i, 2)
format_number: format_number(x, 2)
date_add: date_add(d, 30), date_sub(d, 1), d + 1
add_months: add_months(d, 1), last_day(d), next_day(d, 'MO')
datediff: datediff(d, DATE'2024-01-01'), datediff(ts, d)
months_between: months_between(ts, d)
date_parts: year(d), quarter(d), month(d), day(d), dayofyear(d)
weeks: dayofweek(d), weekday(d), weekofyear(d)
time_parts: hour(ts), minute(ts), second(ts)
trunc: trunc(d, 'MM'), date_trunc('WEEK', ts), date_trunc('HOUR', ts)
intervals: ts + INTERVAL 1 DAY, d + INTERVAL 1 MONTH
timestampdiff: timestampdiff(DAY, d, ts), timestampdiff(HOUR, d, ts)
months_apart: timestampdiff(MONTH, d, ts)
date_format: date_format(ts, 'yyyy-MM-dd HH:mm:ss.SSS'), date_format(d, 'yyyyMMdd')
date_names: date_format(ts, 'EEE, d MMM yy h:mm a'), date_format(d, 'MMMM EEEE')
to_date: to_date(date_format(d, 'dd/MM/yyyy'), 'dd/MM/yyyy')
to_timestamp: to_timestamp(concat(d, ' 01:02'), 'yyyy-MM-dd HH:mm')
offset: to_timestamp(concat(d, 'T01:02:03+02:00'))
try_to_timestamp: try_to_timestamp(s)
unix: unix_timestamp(ts), from_unixtime(big), unix_millis(ts)
from_utc: from_utc_timestamp(ts, 'America/New_York')
to_utc: to_utc_timestamp(ts, 'Europe/Prague')
make_date: make_date(2024, id, 28)
case_of_letters: upper(s), lower(s), initcap(s), length(s)
trim: trim(s), ltrim(s), rtrim(s)
substring: substring(s, 2, 3), substring(s, 0, 2), left(s, 2), right(s, 2)
substring_from_end: substring(s, -3, 2)
pad: lpad(s, 8, '0'), rpad(s, 3, '*')
pad_number: lpad(i, 4, '0')
concat: concat(g, s), g || i, concat_ws('-', g, i, d, ts)
concat_timestamp: concat(g, ts)
split: split(s, ','), split(s, ' +'), split_part(s, ',', 2)
search: instr(s, 'b'), locate('b', s), substring_index(s, ',', 1)
replace: replace(s, 'b', ''), translate(s, 'bc', 'X'), reverse(s)
like: s LIKE '%b%', s ILIKE '_a%', s RLIKE '^ [A-Z]'
regexp_extract: regexp_extract(s, '([a-z]+)', 1)
regexp_replace: regexp_replace(s, '(b)', '$1_x')
regexp_word: regexp_replace(s, r'\\W', '')
lookahead: regexp_replace(s, 'A(?=b)', '')
format_string: format_string('%05d-%s', i, g)
encodings: base64(cast(s AS BINARY)), hex(i), levenshtein(s, g)
hash: hash(i), hash(s), hash(i, s, d, ts, x, m)
xxhash64: xxhash64(i), xxhash64(s, d, ts, m)
digests: md5(s), sha1(s), sha2(s, 256), crc32(s)
row_key: sha2(concat_ws('|', id, s, m, d, ts), 256)
get_json_object: get_json_object(j, '$.b.c'), get_json_object(j, '$.l[1]'), get_json_object(j, '$.b')
from_json: from_json(j, 'a int, l array<int>').a
from_json_malformed: from_json(j, 'a int')
from_json_failfast: from_json(j, 'a int', map('mode', 'FAILFAST'))
to_json: to_json(struct(i, s, d, a, kv))
to_json_timestamp: to_json(struct(ts))
to_json_decimal: to_json(struct(m))
size: size(a), size(kv), array_contains(a, 1)
sort_array: sort_array(a), array_sort(a), array_distinct(a)
elements: try_element_at(a, -1), get(a, 0), kv['x']
index_out_of_bounds: a[2]
array_summary: array_max(a), array_join(a, ','), array_position(a, 1)
array_sets: array_union(a, array(9)), array_except(a, array(3))
lambdas: transform(a, e -> e + 1), filter(a, e -> e > 1), exists(a, e -> e > 2)
fold: aggregate(a, 0, (total, e) -> total + coalesce(e, 0))
sequence: sequence(1, id), slice(a, 1, 2)
maps: map_keys(kv), map_values(kv), map_concat(kv, map('z', i))
structs: named_struct('p', i, 'q', s)
counts: count(*), count(i), count(DISTINCT g), count_if(i > 0)
sums: sum(i), sum(big), sum(x), sum(m)
sum_overflow: sum(huge)
averages: avg(i), avg(m)
extremes: min(s), max(ts), max_by(id, x), min_by(id, m)
spread: round(stddev(i), 6), round(var_pop(i), 6)
percentiles: percentile(i, 0.25), percentile_approx(i, 0.5)
median: median(big)
collect: sort_array(collect_set(g)), sort_array(collect_list(i))
"""


def _selected(line):
    name, expressions = line.split(": ", 1)
    return name, f"r = spark.sql({f'SELECT {expressions} FROM t'!r}); r.toDF(*map(str, range(len(r.columns))))"


SNIPPETS = dict(map(_selected, _EXPRESSIONS.strip().splitlines())) | {
    "ranks": "t.select('id', F.rank().over(w).alias('r'), F.row_number().over(w).alias('n'))",
    "lag": "t.select('id', F.lag('i').over(w).alias('a'), F.lead('i', 1, 0).over(w).alias('b'))",
    "running_sum": "t.select('id', F.sum('m').over(w).alias('r'))",
    "fill_forward": "t.select('id', F.last('i', True).over(Window.orderBy('id')).alias('r'))",
    "ntile": "t.select('id', F.ntile(3).over(Window.orderBy('id')).alias('r'))",
    "inner_join": "t.join(u, 'g').select('g', 'id', 'v')",
    "full_join": "t.join(u, 'g', 'full').select('g', 'id', 'v')",
    "anti_join": "t.join(u, 'g', 'left_anti').select('id')",
    "null_safe_join": "t.join(u, t.g.eqNullSafe(u.g)).select('id', 'v')",
    "not_in": "spark.sql('SELECT id FROM t WHERE g NOT IN (SELECT g FROM u)')",
    "exists": "spark.sql('SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.g = t.g)')",
    "union_by_name": "t.select('id', 'g').unionByName(u, allowMissingColumns=True)",
    "except_all": "u.exceptAll(u.distinct())",
    "intersect": "t.select('g').intersect(u.select('g'))",
    "intersect_all": "t.select('g').intersectAll(u.select('g'))",
    "pivot": "t.groupBy('id').pivot('g', ['a', 'b']).sum('i')",
    "pivot_count": "u.groupBy('v').pivot('g', ['a', 'c']).count()",
    "unpivot": "t.unpivot('id', ['i', 'big'], 'k', 'v')",
    "rollup": "u.rollup('g').agg(F.sum('v').alias('r'))",
    "null_order": "[t.orderBy(c).select('id').collect() for c in (F.asc('s'), F.desc('x'))]",
    "drop_duplicates": "u.dropDuplicates(['g'])",
    "fillna": "t.select('i', 's', 'x').fillna(0).fillna('z')",
    "dropna": "t.dropna(subset=['g']).select('id')",
    "na_replace": "u.replace('a', 'z')",
    "explode": "t.select('id', F.explode_outer('a'))",
    "posexplode": "t.select('id', F.posexplode('kv'))",
    "udf": "t.select(F.udf(lambda s: s and s.upper())('s').alias('r'))",
    "inference": "spark.createDataFrame([(1, 1.5, 'a', date(2024, 1, 1), [1], D('1.5'))])",
    "to_pandas": "t.select('id', 'i', 'm', 'd').toPandas().dtypes.astype(str).tolist()",
    "aggregate_names": "u.groupBy('g').agg(F.sum('v'), F.count('*'), F.countDistinct('v'), F.avg('v')).columns",
    "nan_order": "spark.createDataFrame([(float('nan'),), (1.0,)], 'x double').filter('x > 5')",
    "time_zone": "spark.conf.set('spark.sql.session.timeZone', 'Asia/Tokyo'); t.select(F.hour('ts').alias('r'))",
    "lenient_cast": "spark.conf.set('spark.sql.ansi.enabled', 'false'); t.select(t.s.cast('int').alias('r'))",
    "lenient_division": "spark.conf.set('spark.sql.ansi.enabled', 'false'); t.select((1 / t.i).alias('r'))",
    "lenient_size": "spark.conf.set('spark.sql.ansi.enabled', 'false'); t.select(F.size('a').alias('r'))",
}
