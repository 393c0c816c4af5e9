"""`* EXCEPT`, GROUP BY ALL and ORDER BY ALL, written out."""

from collections.abc import Iterator

from pyspark.errors import AnalysisException
from sqlglot import exp

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark.scopes import Statement
from headrace.runtime.spark.syntax import Cursor, Edit, closing, parse, quoted

# Those that sqlglot does not know as aggregates. One that is missing here makes Sail refuse the query.
_AGGREGATES = frozenset(
    {"any", "some", "every", "mean", "std", "try_sum", "try_avg", "percentile", "percentile_approx", "collect_list"}
    | {"collect_set", "bit_and", "bit_or", "bit_xor", "histogram_numeric", "hll_sketch_agg", "listagg", "mode"}
)


def stars(statement: Statement) -> Iterator[Edit]:
    for star in statement.tree.find_all(exp.Star):
        unwanted = star.args.get("except_") or []
        if not unwanted and not _is_grouped_by_all(star):
            continue
        qualifier = star.parent.parts[:-1] if isinstance(star.parent, exp.Column) else []
        columns = _columns(statement, star, [part.name for part in qualifier])
        kept = list(columns)
        for each in unwanted:
            kept.remove(_meant([part.name.lower() for part in each.parts], columns, kept))
        if not kept:
            raise UnsupportedError("* EXCEPT that leaves no column")
        index = statement.index_of(star)
        start = statement.tokens[index - 2 * len(qualifier)].start
        end = statement.tokens[closing(statement.tokens, index + 2) if unwanted else index].end
        yield start, end, f" {', '.join(quoted(*column) for column in kept)} "


def _is_grouped_by_all(star: exp.Star) -> bool:
    """Sail cannot group by the position of a column that a star stands for."""
    select = (star.parent if isinstance(star.parent, exp.Column) else star).parent
    return isinstance(select, exp.Select) and bool((group := select.args.get("group")) and group.args.get("all"))


def _columns(statement: Statement, star: exp.Star, qualifier: list[str]) -> list[tuple[str, ...]]:
    """With their tables' names where it takes those to tell them apart."""
    select = star.find_ancestor(exp.Select)
    qualifiers = [qualifier]
    if not qualifier and select and select.args.get("from_") and not select.args.get("laterals"):
        joins = select.args.get("joins") or []
        sources = [select.args["from_"].this, *(join.this for join in joins if join.kind not in ("SEMI", "ANTI"))]
        merges_columns = any(join.args.get("using") or join.method for join in joins)
        if not merges_columns and all(each.alias_or_name and not each.args.get("pivots") for each in sources):
            qualifiers = [[each.alias_or_name] for each in sources]
    return [
        (*each, name)
        for each in qualifiers
        for name in statement.schema_of(f"{quoted(*each)}.*" if each else "*", star).names
    ]


def _meant(written: list[str], columns: list[tuple[str, ...]], kept: list[tuple[str, ...]]) -> tuple[str, ...]:
    found = [column for column in columns if [part.lower() for part in column[-len(written) :]] == written]
    name = ".".join(written)
    if not found and len(written) > 1:
        raise UnsupportedError(f"* EXCEPT ({name}): a field of a struct, or a table's column after JOIN … USING")
    if not found:
        raise AnalysisException(f"[UNRESOLVED_COLUMN] EXCEPT names {name}, which is not one of the columns.")
    if len(found) > 1:
        raise AnalysisException(f"[AMBIGUOUS_REFERENCE] EXCEPT names {name}, which is in several tables.")
    if found[0] not in kept:
        raise AnalysisException(f"[EXCEPT_OVERLAPPING_COLUMNS] EXCEPT names {name} twice.")
    return found[0]


def by_all(statement: Statement) -> Iterator[Edit]:
    tokens = statement.tokens
    for index, token in enumerate(tokens):
        if token.word not in ("GROUP", "ORDER") or statement.words(index + 1, 2) != ["BY", "ALL"]:
            continue
        if (select := statement.select_before(index)) is None:
            raise UnsupportedError(f"{token.word} BY ALL outside the parentheses of its SELECT")
        items = [item for span in statement.items_after(select) for item in _selected(statement, *span)]
        rest = Cursor(statement.text[tokens[index + 2].end :])
        if token.word == "ORDER":
            direction = f"{rest.take('ASC', 'DESC') or ''} {rest.take('NULLS FIRST', 'NULLS LAST') or ''}"
            keys = [f"{position} {direction}" for position in range(1, len(items) + 1)]
        else:
            keys = [str(position) for position, item in enumerate(items, 1) if not _aggregates(item)]
        clause = f"{token.word} BY {', '.join(keys)} " if keys else " "
        yield token.start, tokens[index + 2].end + rest.position, clause


def _selected(statement: Statement, first: int, last: int) -> list[exp.Expr]:
    """One for each column that an item of a SELECT makes."""
    text = statement.text[statement.tokens[first].start : statement.tokens[last].end]
    item: exp.Expr = parse(f"SELECT {text}").expressions[0]
    if isinstance(item, exp.Aliases) or item.find(exp.Inline, exp.Posexplode):
        raise UnsupportedError("GROUP BY ALL and ORDER BY ALL with a generator of several columns")
    if statement.tokens[last].word == "*" and (star := statement.node_in(last, last)):
        return [item] * len(statement.schema_of(text, star))
    return [item]


def _aggregates(item: exp.Expr) -> bool:
    for node in item.walk(prune=lambda node: isinstance(node, exp.Query)):
        is_call = isinstance(node, exp.AggFunc) or (
            isinstance(node, exp.Anonymous) and node.name.lower() in _AGGREGATES
        )
        if is_call and not (isinstance(node.parent, exp.Window) and node.arg_key == "this"):
            return True
    return False
