"""Reading and writing files."""

SETUP = r'''
import gzip, datetime, decimal

def put(folder, files):
    for name, content in files.items():
        data = content.encode() if isinstance(content, str) else content
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return f"file:{folder}"

def load(folder, kind, content, schema=None, **options):
    files = content if isinstance(content, dict) else {"f": content}
    return spark.read.load(put(folder, files), kind, schema, **options)

def written(folder, kind, frame, **options):
    frame.coalesce(1).write.save(f"file:{folder}/out", kind, **options)
    found = (file for file in sorted(folder.glob("out/**/*")) if file.is_file() and file.name[0] not in "._")
    return [(str(file.parent.relative_to(folder)), file.suffix, file.read_bytes()) for file in found]

def texts(*values):
    return spark.createDataFrame(list(enumerate(values)), "i int, s string")

TYPED = """SELECT 1 i, 2d w, 1.50 n, true b, DATE'2024-01-02' day,
    TIMESTAMP'2024-01-02 03:04:05.678912' at, TIMESTAMP_NTZ'2024-01-02 03:04:05' ntz, CAST(NULL AS INT) z"""
'''


def read(kind, content, schema=None, **options):
    return f"load(folder, {kind!r}, {content!r}, {schema!r}, **{options!r})"


def csv(*arguments, **options):
    return read("csv", *arguments, **options)


def json(*arguments, **options):
    return read("json", *arguments, **options)


def write(frame, kind="csv", **options):
    return f"written(folder, {kind!r}, {frame}, **{options!r})"


BAD_CSV = "1,a\nx,b\n3\n4,d,extra\n,\n"
BAD_JSON = '{"a": 1, "b": "x"}\n{"a": "no", "b": "y"}\n{"a": 3\nplain\n\n{"a": 1.5}\n7\n{}\n'
AWKWARD = r"""texts("a", "", None, " b ", "c,d", 'e"f', "g\\h", "i\\,j", "k\nl", '"m', "#n", "é", " ")"""
DAYS = {"n=1/d=2024-01-02/s=a%20b/f": "1\n", "n=2/d=2024-01-03/s=__HIVE_DEFAULT_PARTITION__/f": "2\n"}

SNIPPETS = {
    "csv plain": csv('a,b\n1,\n\n  \n2,""\n'),
    "csv header": csv("a,,A,b c,a.b\n1,2,3,4,5\n", header=True),
    "csv header only": csv("a,b\n", header=True, inferSchema=True),
    "csv header again": csv("a,b\n1,2\na,b\n3,4\n", header=True),
    "csv headers by position": csv({"1": "a,b\n1,2\n3,4\n", "2": "b,a\n5,6\n"}, header=True),
    "csv enforceSchema": csv("b,a\n1,2\n", "a int, b int", header=True, enforceSchema=False),
    "csv empty file": csv({"1": "", "2": "a\n1\n"}, header=True),
    "csv sep": csv("a;b\n1,5;2\n", sep=";", header=True),
    "csv tab": csv("a\tb\n\t2\n", sep="\\t"),
    "csv long sep": csv('a||b|c||"d||e"\n', sep="||"),
    "csv quote": csv("'a,b',\"c\"\n", quote="'"),
    "csv no quote": csv('"a,b"\n', quote=""),
    "csv backslashes": csv(r'"27\" wide","C:\dir","a\\b",c\d,e\"f'),
    "csv doubled quotes": csv('"a ""b"" c",x\n"a ""b"", c",y\n"""a""",z\n', "a string, b string, c string"),
    "csv escape quote": csv('"a ""b"", c","C:\\",""""\n', escape='"'),
    "csv stray quotes": csv('a"b,c\n"a"b,c\n"a" ,c\n "a",c\n"a" b,c\n"a"b"c",d\n', "a string, b string"),
    "csv open quote": csv('1,"abc\n2,x\n'),
    "csv multiLine": csv('a,b\n1,"x\ny"\n\n2,z\n', header=True, multiLine=True),
    "csv multiLine CRLF": csv('a,b\r\n1,"x\r\ny"\r\n2,z\r\n', header=True, multiLine=True),
    "csv multiLine open quote": csv('1,"abc\n2,x\n', multiLine=True),
    "csv BOM and CRLF": csv("\ufeffa,b\r\n1,2\r\n", header=True, inferSchema=True),
    "csv lineSep": csv("1,2|3,4|", lineSep="|"),
    "csv nullValue": csv('NA,1\n,NA\n"NA",2\n"",3\n', nullValue="NA", inferSchema=True),
    "csv emptyValue": csv('"",,a\n', emptyValue="E"),
    "csv comment": csv("#x\na,b\n#y\n1,#2\n", comment="#", header=True),
    "csv encoding": csv("é,ü\n".encode("latin-1"), encoding="ISO-8859-1"),
    "csv UTF-16": csv("é,ü\n1,2\n".encode("utf-16"), encoding="UTF-16", multiLine=True),
    "csv wrong encoding": csv("é,ü\n".encode("latin-1")),
    "csv white space": csv(" a , 1 , 2.5 , true\n", inferSchema=True),
    "csv padded numbers": csv(" 1, 1.5, 2024-01-02, true, 1.5\n", "a int, b double, c date, d boolean, e decimal(3,1)"),
    "csv leading": csv(' a , "b,c" , \n', ignoreLeadingWhiteSpace=True),
    "csv trailing": csv(' a ," b " , \n', ignoreTrailingWhiteSpace=True),
    "csv gzip": csv({"f.csv.gz": "a\n1\n"}, header=True),
    "csv inferred numbers": csv("1,3000000000,12345678901234567890,1.5,1e3,NaN,007,+1,1d,Inf\n" * 2, inferSchema=True),
    "csv inferred mixes": csv(
        "1,1,1,true,2024-01-02,1,\n1.5,x,12345678901234567890,FALSE,2024-01-02 03:04:05,true,\n", inferSchema=True
    ),
    "csv inferred times": csv(
        "2024-01-02,2024-01-02T03:04:05Z,2024-01-02 03:04:05.123+02:00,01/02/2024,2024-13-01,2024-1-2,2024-01\n",
        inferSchema=True,
    ),
    "csv inferred time of day": csv("12:30:00\n", inferSchema=True) + ".dtypes",
    "csv preferDate": csv("2024-01-02\n", inferSchema=True, preferDate=False),
    "csv dateFormat": csv("02/01/2024\n31/02/2024\n2/1/2024\nx\n", "d date", dateFormat="dd/MM/yyyy"),
    "csv dateFormat inferred": csv("02-Jan-24\n", inferSchema=True, dateFormat="dd-MMM-yy"),
    "csv timestampFormat": csv(
        "1/2/2024 3:04 PM\n12/2/2024 12:04 AM\n", "t timestamp", timestampFormat="M/d/yyyy h:mm a"
    ),
    "csv timestampFormat zone": csv(
        "20240102 03:04:05.12+01:00\n", inferSchema=True, timestampFormat="yyyyMMdd HH:mm:ss.SSSXXX"
    ),
    "csv timeZone": csv("2024-01-02 03:04:05\n", "t timestamp", timeZone="Europe/Prague"),
    "csv default times": csv(
        "2024-01-02 03:04:05,2024-01-02,2024-01-02T03:04\n2024-1-2,2024-01-02T03:04:05.1234567Z,2024-01-02\n"
        "20240102,1700000000,x\n",
        "d date, t timestamp, n timestamp_ntz",
    ),
    "csv decimals": csv('1.995\n"1,000.5"\n1e2\n123456789\n', "d decimal(8,2)"),
    "csv narrow types": csv("127,1.5,TRUE\n128,1e50,1\n1.0,-Inf,yes\n", "a tinyint, b float, c boolean"),
    "csv nanValue": csv("x\n1\n", "d double", nanValue="x"),
    "csv permissive": csv(BAD_CSV, "a int, b string"),
    "csv corrupt record": csv(BAD_CSV, "a int, _corrupt_record string, b string"),
    "csv corrupt record named": csv(BAD_CSV, "a int, b string, bad string", columnNameOfCorruptRecord="bad"),
    "csv ragged inferred": csv("a,b\n1\n2,3,4\n", header=True, inferSchema=True),
    "csv dropmalformed": csv(BAD_CSV, "a int, b string", mode="DROPMALFORMED"),
    "csv dropmalformed count": csv(BAD_CSV, "a int, b string", mode="DROPMALFORMED") + ".count()",
    "csv failfast": csv(BAD_CSV, "a int, b string", mode="FAILFAST"),
    "csv failfast clean": csv("1,a\n", "a int, b string", mode="failfast"),
    "json inferred": json(
        '{"z": 1, "a": {"y": [1, 2.5], "b": null}, "big": 12345678901234567890, "t": "2024-01-02", "e": [], "o": {}}'
    ),
    "json mixed": json('{"a": 1, "b": 1, "c": [1], "d": true}\n{"a": "x", "b": 1.5, "c": {"k": 1.50}, "d": 1.10}'),
    "json malformed inferred": json(BAD_JSON),
    "json permissive": json(BAD_JSON, "a int, b string"),
    "json corrupt record": json(BAD_JSON, "a int, b string, _corrupt_record string"),
    "json dropmalformed": json(BAD_JSON, "a int, b string", mode="DROPMALFORMED"),
    "json dropmalformed inferred": json(BAD_JSON, mode="DROPMALFORMED"),
    "json failfast": json(BAD_JSON, "a int, b string", mode="FAILFAST"),
    "json nested mismatch": json(
        '{"s": {"a": "x", "b": 1}, "l": [1, "x"], "m": {"k": "x", "j": 1}, "n": 1}\n{"s": 1, "l": 1, "m": [], "n": 2}',
        "s struct<a: int, b: int>, l array<int>, m map<string, int>, n int",
    ),
    "json mismatch in array of structs": json(
        '{"l": [{"a": "x", "b": 1}, {"a": 2}], "n": 1}', "l array<struct<a: int, b: int>>, n int"
    ),
    "json quoted numbers": json(
        '{"a": "1", "b": "1.5", "c": "1.5", "d": "true"}\n{"a": "", "b": "NaN", "c": 1.255}',
        "a int, b double, c decimal(4,2), d boolean",
    ),
    "json array on a line": json('[{"a": 1}, {"a": 2}]\n[]\n{"a": 3} {"a": 4}'),
    "json multiLine array": json('[\n {"a": 1},\n {"a": 2, "b": "x"}\n]', multiLine=True),
    "json multiLine object": json('{\n "a": {\n "b": 1}\n}\n', multiLine=True),
    "json multiLine over lines": json('{"a": 1}\n{"a": 2}\n', multiLine=True),
    "json multiLine malformed": json('[{"a": 1},\n', "a int, _corrupt_record string", multiLine=True),
    "json pretty without multiLine": json('{\n "a": 1\n}\n', "a int"),
    "json primitivesAsString": json('{"a": 1, "b": [1.50, true], "c": {"d": null}}', primitivesAsString=True),
    "json prefersDecimal": json('{"a": 1.50}\n{"a": 100.1}', prefersDecimal=True),
    "json dropFieldIfAllNull": json('{"a": 1, "b": null, "c": []}', dropFieldIfAllNull=True),
    "json single quotes": json("{'a': 'x\"y', \"b\": \"it's\"}"),
    "json not numbers": json('{"a": NaN, "b": -Infinity}'),
    "json times": json(
        '{"d": "2024-01-02", "t": "2024-01-02T03:04:05+01:00"}\n{"d": "x", "t": 1700000000}', "d date, t timestamp"
    ),
    "json time formats": json(
        '{"d": "02.01.2024", "t": "02.01.2024 03:04"}',
        "d date, t timestamp",
        dateFormat="dd.MM.yyyy",
        timestampFormat="dd.MM.yyyy HH:mm",
    ),
    "json case": json('{"A": 1, "b": 2}', "a int, b int"),
    "json string takes all": json('{"a": {"k": [1, 2.50, "é"]}, "b": 1e3}', "a string, b string"),
    "json binary and map": json('{"a": "aGk=", "m": {"x": 1}}', "a binary, m map<string, string>"),
    "json BOM, CRLF and gzip": json({"f.json.gz": '\ufeff{"a": 1}\r\n{"a": 2}\r\n'}),
    "json encoding": json('{"a": "é"}'.encode("utf-16-le"), encoding="UTF-16LE", multiLine=True),
    "json allowComments": json('{"a": 1 /* one */}', allowComments=True),
    "text": read("text", '\ufeffa\r\n\nb\rc,"d'),
    "text wholetext": read("text", "a\nb\n", wholetext=True),
    "text lineSep": read("text", "a;b\nc;", lineSep=";"),
    "binaryFile": read("binaryFile", {"a.bin": b"\0\xff", "b.txt": "x"}, pathGlobFilter="*.bin")
    + ".drop('path', 'modificationTime')",
    "binaryFile columns": read("binaryFile", "x") + ".dtypes",
    "partitions": csv(DAYS),
    "partitions in the schema": csv(DAYS, "n string, a int"),
    "partition timestamps": csv({"t=2024-01-02 03%3A04%3A05/x=1.5/f": "1"}),
    "recursiveFileLookup": csv({"a/f": "1", "n=2/f": "2", "_x/f": "3", ".f": "4"}, recursiveFileLookup=True),
    "pathGlobFilter": csv({"a.csv": "1", "b.txt": "2"}, pathGlobFilter="*.{csv,tsv}"),
    "glob": "spark.read.csv(put(folder, {'a/1.csv': '1', 'b/2.csv': '2', 'c/3.csv': '3'}) + '/{a,b}/[0-9].c?v')",
    "metadata": csv(DAYS) + ".select('*', '_metadata.file_name', '_metadata.file_size')",
    "input_file_name": json({"a b": '{"a": 1}'})
    + ".select(F.substring_index(F.input_file_name(), '/', -1).alias('f'))",
    "parquet partitions": "spark.range(3).withColumn('p', F.col('id') % 2).write.partitionBy('p')"
    ".parquet(f'file:{folder}/p')\nspark.read.parquet(f'file:{folder}/p')",
    "write csv": write(AWKWARD, header=True),
    "write csv types": write("spark.sql(TYPED)"),
    "write csv quoteAll": write(AWKWARD, quoteAll=True, header=True),
    "write csv escape": write(AWKWARD, escape='"', sep=";"),
    "write csv nulls": write(
        AWKWARD, nullValue="NA", emptyValue="", ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False
    ),
    "write csv one column": write(AWKWARD + ".select('s')"),
    "write csv formats": write(
        "spark.sql(TYPED)", dateFormat="dd/MM/yyyy", timestampFormat="yyyy-MM-dd HH:mm", lineSep="\r\n"
    ),
    "write csv encoding": write("texts('é')", encoding="ISO-8859-1"),
    "write csv no rows": write("texts('a').limit(0)", header=True),
    "write csv partitions": write("texts('a', None, 'b c/d')", partitionBy="s", header=True),
    "write csv array": write("spark.sql('SELECT array(1) a')"),
    "write json": write(AWKWARD, "json"),
    "write json types": write("spark.sql(TYPED)", "json"),
    "write csv large doubles": write("spark.sql('SELECT 1e10 d')"),
    "write csv not numbers": write("spark.sql(\"SELECT double('inf') a, float('-inf') b, double('nan') c\")"),
    "write json not numbers": write("spark.sql(\"SELECT double('inf') a, double('nan') c\")", "json"),
    "write csv zone": write("spark.sql(TYPED)", timestampFormat="yyyy-MM-dd'T'HH:mm:ssXXX", dateFormat="d MMM yyyy"),
    "write text": write("texts('a', None, 'b,\"c').select('s')", "text"),
}

REJECTED = ["csv enforceSchema", "csv failfast", "json failfast", "write csv array"]
RAISES = ["write json not numbers"]
LISTED = {
    "csv inferred time of day": "A time of day such as `12:30:00` is inferred as a string",
    "csv dropmalformed count": "A CSV record is malformed whichever columns a query uses",
    "write json types": "JSON is written with all six digits of a second's fraction",
}
