"""QUALIFY, which Sail lacks, as a filter around a subquery.

sqlglot's own rewrite lets its helper columns into `SELECT *`.
"""

from collections.abc import Callable

from sqlglot import exp

from headrace.runtime.spark.syntax import DIALECT

_AFTER_QUALIFY = ("distinct", "order", "sort", "cluster", "distribute", "limit", "offset", "with_")


def without_qualify(tree: exp.Expr, columns_of: Callable[[str], list[str]]) -> str:
    """`columns_of` gives the names of a query's columns."""
    for clause in reversed(list(tree.find_all(exp.Qualify, bfs=False))):
        select = clause.parent
        if not isinstance(select, exp.Select):
            continue
        clause.pop()
        inner = select.copy()
        for key in _AFTER_QUALIFY:
            inner.set(key, None)
        names = columns_of(in_scope_of(select, inner).sql(DIALECT))
        _lift(clause, inner, names)
        for key in [key for key in select.args if key not in _AFTER_QUALIFY]:
            select.set(key, None)
        if order := select.args.get("order"):
            _lift(order, inner, names)
        select.select(*(exp.column(name, quoted=True) for name in names), copy=False)
        select.from_(inner.subquery("qualified"), copy=False).where(clause.this, copy=False)
    return tree.sql(DIALECT)


def _lift(clause: exp.Expr, inner: exp.Select, names: list[str]) -> None:
    """Moves into the subquery whatever the clause needs that is not one of its columns."""
    selected = {name.lower() for name in names}
    needs = exp.Window, exp.AggFunc, exp.Column
    for node in list(clause.walk(prune=lambda node: isinstance(node, (*needs, exp.Query)))):
        is_selected = isinstance(node, exp.Column) and not node.table and node.name.lower() in selected
        if isinstance(node, needs) and not is_selected:
            helper = f"qualify_{len(inner.expressions)}"
            inner.select(exp.alias_(node.copy(), helper), copy=False)
            node.replace(exp.column(helper))


def in_scope_of(place: exp.Expr, query: exp.Select) -> exp.Select:
    """The query, inside each WITH that `place` can see."""
    node: exp.Expr | None = place
    below = None
    while node:
        clause = node.args.get("with_")
        visible = clause.expressions if clause and clause is not below else []
        if isinstance(node, exp.With) and below:
            visible = node.expressions[: below.index]
        if visible:
            query = exp.select("*").from_(query.subquery("scoped"))
            query.set("with_", exp.With(expressions=[each.copy() for each in visible]))
        node, below = node.parent, node
    return query
