"""SQL expressions, on columns, since constant folding hides faults."""

from tests.differential.tables import SETUP, selected  # noqa: F401

SNIPPETS = selected(r"""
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
regexp_word: regexp_replace(s, r'\W', '')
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
subtraction_overflow: -big - 2
product_in_range: i * id, big - id, huge - big, big + 1L
decimal_money: cast(m AS DECIMAL(18,2)) / cast(id + 2 AS DECIMAL(18,2))
decimal_wide_ratio: cast(m AS DECIMAL(38,18)) / cast(id + 2 AS DECIMAL(38,18))
decimal_wide_product: cast(m AS DECIMAL(38,10)) * cast(m AS DECIMAL(38,10))
decimal_percent: round(100.0 * id / 7, 2)
decimal_by_column: m / id, id / m
decimal_times_int: m * i, m * 100
decimal_remainder: m % 2
decimal_average: avg(m / 7), sum(m) / count(*)
decimal_overflow: cast(m AS DECIMAL(3,2))
decimal_coalesce: coalesce(m, 0), coalesce(m, 0.125)
text_arithmetic: trim(n) + 1, trim(n) * 1.5
text_comparison: trim(n) > 5, trim(n) = 12
date_text_comparison: d > '2024-01-01', ts >= '2024-03-10', d BETWEEN '2023-01-01' AND '2024-01-31'
text_to_boolean: try_cast(element_at(array('yes', 'F', '1', 'x'), id) AS BOOLEAN)
fraction_text_to_int: try_cast(concat(id, '.5') AS INT)
exponent_text: try_cast(concat(id, 'e2') AS DOUBLE), try_cast(concat(id, 'e2') AS DECIMAL(9,1))
short_date_text: try_cast(concat('2024-', id, '-5') AS DATE), try_cast(concat('2024-0', id) AS DATE)
small_double_as_text: cast(x / 100000 AS STRING), string(x * 1000), x::string
float_as_text: cast(cast(x AS FLOAT) AS STRING)
special_doubles_as_text: cast(x * double('inf') AS STRING), cast(x * double('nan') AS STRING)
double_key: md5(concat_ws('|', id, x)), concat(g, x)
piped_key: g || x || ts
map_as_text: cast(kv AS STRING)
nan: isnan(sqrt(i)), nanvl(sqrt(i), 0), sqrt(i) = sqrt(i)
nan_is_greatest: sqrt(i) > 5
round_half: round(id + 0.005D, 2), round(id * 1.005D, 2)
hash_date: hash(d), hash(ts), hash(x), hash(huge)
hash_decimal: hash(m)
hash_nested: hash(a), hash(struct(i, g)), xxhash64(x, huge, i > 0)
date_difference: d - DATE'2024-01-01'
timestamp_difference: ts - cast(d AS TIMESTAMP)
timestampadd: timestampadd(HOUR, 5, ts), timestampadd(MONTH, 1, ts)
seconds_apart: timestampdiff(SECOND, d, ts), timestampdiff(MINUTE, ts, d), timestampdiff(WEEK, d, ts)
years_apart: timestampdiff(YEAR, d, ts), timestampdiff(QUARTER, ts, d)
extract: extract(YEAR FROM d), extract(WEEK FROM d), extract(DOW FROM d), date_part('DOY', d)
extract_second: extract(SECOND FROM ts)
trunc_year: trunc(d, 'YEAR'), trunc(d, 'QUARTER'), trunc(d, 'WEEK'), date_trunc('MONTH', d)
day_names: dayname(d), monthname(d)
date_format_quoted: date_format(ts, "yyyy-MM-dd'T'HH:mm:ssXXX"), date_format(ts, 'D Q M/d/y')
compact_date: to_date(date_format(d, 'yyyyMMdd'), 'yyyyMMdd')
two_digit_year: to_date(concat('0', id, '/15/75'), 'MM/dd/yy')
month_name: to_date(concat(id, '-JAN-2024'), 'd-MMM-yyyy')
twelve_hours: to_timestamp(concat(d, ' 12:05 AM'), 'yyyy-MM-dd hh:mm a')
impossible_date: try_to_timestamp(concat('2023-02-', 26 + id), 'yyyy-MM-dd')
bad_date: to_date(s, 'yyyy-MM-dd')
unix_from_text: unix_timestamp(string(d), 'yyyy-MM-dd'), from_unixtime(big, 'yyyy-MM')
epochs: timestamp_seconds(big), timestamp_millis(big), unix_date(d), date_from_unix_date(id)
make_timestamp: make_timestamp(2024, id, 1, 2, 3, 4.5)
without_zone: cast(ts AS TIMESTAMP_NTZ), convert_timezone('UTC', 'Asia/Kolkata', cast(ts AS TIMESTAMP_NTZ))
zone_abbreviation: from_utc_timestamp(ts, 'PST'), from_utc_timestamp(ts, '+05:30')
calendar: sequence(d, d + 2), sequence(d, add_months(d, 2), INTERVAL 1 MONTH)
regexp_classes: s RLIKE r'^\w+,', regexp_extract(s, r'(\w+)', 1), split(s, r'[^\w]')
regexp_boundary: regexp_replace(s, r'\b', '|')
regexp_digits: regexp_replace(concat(n, '٣'), r'\d', '#'), regexp_replace(concat(s, char(160)), r'\s+', '_')
regexp_posix: regexp_replace(s, r'\p{Alpha}', '#'), regexp_replace(j, r'\p{Punct}', '')
regexp_all: regexp_extract_all(j, r'(\d)', 1), regexp_count(s, '[a-z]')
regexp_find: regexp_substr(s, '[a-z]+'), regexp_instr(s, 'b')
split_limit: split(s, ' ', 2), split(s, r'\.')
split_letters: split(s, '')
trim_characters: trim(BOTH ' c' FROM s), btrim(s), trim(concat(s, char(9)))
affixes: startswith(s, ' '), endswith(s, 'b'), contains(s, 'lu')
characters: ascii(s), char(64 + id), repeat(g, id), octet_length(s), overlay(s, '_', 2)
soundex: soundex(g), mask(n)
format_float: format_string('%.2f', x), format_number(m, 1)
to_number: to_number(concat('$', id, ',000.50'), '$9,999.99')
conv: conv(big, 10, 16), bin(i), unhex(hex(s))
url: parse_url(concat('https://h.example/p?q=', id), 'QUERY', 'q'), url_encode(s)
str_to_map: str_to_map(concat('a:', id, ',b:2'))
elt: elt(id % 2 + 1, g, s), decode(id, 1, 'one', 'other'), find_in_set(g, 'b,a')
json_numbers: get_json_object(j, '$.a'), get_json_object(j, '$.l'), json_array_length(get_json_object(j, '$.l'))
json_wildcard: get_json_object(j, '$.l[*]')
json_keys: json_object_keys(j)
from_json_map: from_json(get_json_object(j, '$.b'), 'map<string,string>')
from_json_wrong_type: from_json(j, 'a string, b int').a, from_json(j, 'a string, b int').b
from_json_times: from_json(concat('{"d":"', d, '","t":"2024-01-02T03:04:05Z"}'), 'd date, t timestamp')
from_json_failfast_valid: from_json(nullif(j, '{x'), 'a int', map('mode', 'FAILFAST'))
from_json_decimal: from_json(concat('{"m":', id, '234567890123456.789}'), 'm decimal(20,3)')
to_json_double: to_json(struct(x))
to_json_nested: to_json(array(named_struct('k', struct(m, ts))))
from_csv: from_csv(concat(id, ',x'), 'a int, b string')
variant: variant_get(try_parse_json(j), '$.b.c', 'string')
array_edits: array_append(a, 5), array_remove(a, 3), array_compact(a), reverse(a)
array_pairs: arrays_zip(a, a), flatten(array(a, a)), concat(a, a)
array_overlap: arrays_overlap(a, array(2)), array_contains(a, 7), array_intersect(a, a)
array_union: array_union(a, array(9))
map_entries: map_entries(kv), map_contains_key(kv, 'x'), map_from_arrays(array('k'), array(i))
map_lambdas: map_filter(kv, (k, v) -> v > 1), transform_values(kv, (k, v) -> v + 1)
booleans_aggregated: bool_and(i > 0), bool_or(i > 0), count(*) FILTER (WHERE i > 0)
distinct_aggregates: sum(DISTINCT id % 2), count(DISTINCT g, i), approx_count_distinct(g)
statistics: round(corr(id, i), 6), round(covar_samp(id, i), 6), mode(g)
shape: round(skewness(i), 6), round(kurtosis(i), 6)
median_of_ints: median(id), median(m)
listagg: listagg(g, ',') WITHIN GROUP (ORDER BY id)
percentile_cont: percentile_cont(0.3) WITHIN GROUP (ORDER BY id)
float_sums: sum(cast(id AS FLOAT)), avg(cast(id AS SMALLINT)), sum(trim(n))
buckets: width_bucket(x, 0, 10, 5), sign(i), log(2, id), exp(0 * id)
""")

REJECTED = (
    "bad_text_to_int",
    "double_overflows_int",
    "long_overflows_int",
    "int_overflow",
    "long_overflow",
    "division_by_zero",
    "from_json_failfast",
    "index_out_of_bounds",
    "sum_overflow",
    "subtraction_overflow",
    "decimal_overflow",
    "bad_date",
)
RAISES = (
    "lookahead",
    "array_sets",
    "text_arithmetic",
    "hash_nested",
    "json_wildcard",
    "from_json_failfast_valid",
    "array_pairs",
    "map_lambdas",
)
LISTED = {
    "array_as_text": "has `NULL` for `null`",
    "struct_as_text": "has `NULL` for `null`",
    "bround": "negative zero",
    "to_json_decimal": "`to_json` writes",
    "to_json_double": "`to_json` writes",
    "to_json_nested": "`to_json` writes",
    "exponent_text": "with an exponent",
    "date_difference": "One date minus another",
    "format_float": "`format_string` rounds",
    "from_json_decimal": "about 16 digits",
    "percentile_cont": "`percentile_cont`",
    "buckets": "last digit",
}
