"""An alias that a later item of the same SELECT uses, written out. A column of that name comes first."""

from collections.abc import Iterator

from sqlglot import exp

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import routines
from headrace.runtime.spark.scopes import Statement
from headrace.runtime.spark.syntax import Edit


def references(statement: Statement) -> Iterator[Edit]:
    for select in statement.tree.find_all(exp.Select):
        for position, item in enumerate(select.expressions):
            for column in item.find_all(exp.Column):
                if column.table or column.find_ancestor(exp.Select) is not select:
                    continue
                name = column.name.lower()
                earlier = [each for each in select.expressions[:position] if each.alias.lower() == name]
                if len(earlier) == 1 and name not in _source_columns(statement, select, column):
                    definition = _definition(statement, earlier[0])
                    _require_repeatable(statement, earlier[0], definition, column)
                    index = statement.index_of(column.this)
                    value = f"({definition}){statement.alias(index, index, column.name)}"
                    yield statement.tokens[index].start, statement.tokens[index].end, value


def _source_columns(statement: Statement, select: exp.Select, column: exp.Column) -> set[str]:
    names = statement.schema_of("*", column).names if select.args.get("from_") else []
    return {name.lower() for name in names}


def _definition(statement: Statement, item: exp.Alias) -> str:
    last = statement.index_of(item.args["alias"])
    first = next(first for first, end in statement.items_after(statement.select_before(last) or 0) if end == last)
    last -= 2 if statement.tokens[last - 1].word == "AS" else 1
    return statement.text[statement.tokens[first].start : statement.tokens[last].end]


def _require_repeatable(statement: Statement, item: exp.Alias, definition: str, use: exp.Column) -> None:
    """The copy must have the value of the original."""
    has_udf = any(not routines.is_built_in(each.name) for each in item.find_all(exp.Anonymous))
    is_generated = item.find(exp.UDTF, exp.Inline) or definition.lower().startswith(("stack", "json_tuple"))
    is_random = routines.is_volatile(statement.session, definition)
    # Inside an aggregate or a lambda, the copy's names would mean something else.
    if has_udf or is_random or is_generated or use.find_ancestor(exp.AggFunc, exp.Lambda):
        raise UnsupportedError(f"this use of the alias {use.name} in its own SELECT. Define it in a subquery")
