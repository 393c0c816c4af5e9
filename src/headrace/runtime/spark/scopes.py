"""What the names at one place of a statement mean. Sail is asked, with a query over the same sources."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType
from sqlglot import exp

from headrace.runtime.spark import queries
from headrace.runtime.spark.qualify import in_scope_of
from headrace.runtime.spark.syntax import DIALECT, Token, closing, opening, quoted, tokenize

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_AFTER_ITEMS = ("FROM", "WHERE", "HAVING", "LIMIT", "UNION", "INTERSECT", "MINUS", "QUALIFY")
_answers: ContextVar[dict[str, StructType] | None] = ContextVar("answers", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """A question about a WITH repeats those about the ones before it, which would double the work with each."""
    known = _answers.get()
    outer = _answers.set({} if known is None else known)
    try:
        yield
    finally:
        _answers.reset(outer)


@dataclass
class Statement:
    session: "Session"
    text: str
    tree: exp.Expr
    rows: Callable[[], DataFrame] | None = None
    """For a DataFrame's expression, given here as a SELECT with no FROM: the rows that it is about."""
    names_columns: bool = True

    @cached_property
    def tokens(self) -> list[Token]:
        return tokenize(self.text)

    def index_of(self, node: exp.Expr) -> int:
        return next(index for index, token in enumerate(self.tokens) if token.end > node.meta["start"])

    def node_in(self, first: int, last: int) -> exp.Expr | None:
        """The outermost one that has a position among these tokens."""
        start, end = self.tokens[first].start, self.tokens[last].end
        return next((node for node in self.tree.walk() if start <= node.meta_get("start", -1) < end), None)

    def words(self, first: int, count: int) -> list[str]:
        return [token.word for token in self.tokens[first : first + count]]

    def select_before(self, index: int) -> int | None:
        """The SELECT that a token belongs to."""
        start = self._list_start(index)
        return start if self.words(start, 1) == ["SELECT"] else None

    def items_after(self, keyword: int) -> list[tuple[int, int]]:
        """The first and last token of each item after a SELECT, a BY or a parenthesis."""
        index = first = keyword + 1 + (self.words(keyword + 1, 1) in (["DISTINCT"], ["ALL"]))
        items = []
        while index < len(self.tokens) and not self._ends_items(index):
            word = self.tokens[index].word
            if word == ",":
                items.append((first, index - 1))
                first = index + 1
            elif word in ("(", "[") or self.opens_type(index):
                index = closing(self.tokens, index)
            index += 1
        return [*items, (first, index - 1)]

    def opens_type(self, index: int) -> bool:
        return self.words(index - 1, 2) in (["STRUCT", "<"], ["MAP", "<"], ["ARRAY", "<"])

    def alias(self, first: int, last: int, name: str) -> str:
        """Keeps the name of a column or a struct's field that is nothing but these tokens, which are being replaced."""
        start = self._list_start(first)
        is_column = self.words(start, 1) == ["SELECT"] and (start > 0 or self.names_columns)
        is_named = is_column or self.words(start - 1, 2) == ["STRUCT", "("]
        return f" AS {quoted(name)}" if is_named and (first, last) in self.items_after(start) else ""

    def schema_of(self, expression: str, place: exp.Expr) -> StructType:
        """Of `SELECT expression` over the sources that are nearest to `place`."""
        scope = place.parent
        while scope and not _is_scope(scope):
            scope = scope.parent
        return self._schema_in(expression, scope, place)

    def names_around(self, node: exp.Expr) -> set[str]:
        """The columns that a name here can mean, in lower case."""
        names: set[str] = set()
        below = node
        while scope := below.parent:
            if isinstance(scope, exp.SetOperation) and below.arg_key == "order":
                names.update(scope.named_selects)
            elif _is_scope(scope) and _sees_sources(node, scope, below):
                if _sources(scope, node) or (scope is self.tree and self.rows):
                    names.update(self._schema_in("*", _visible_side(node, scope), node).names)
                if isinstance(scope, exp.Select) and below.arg_key not in ("where", "joins", "laterals"):
                    earlier = scope.expressions[: below.index if below.arg_key == "expressions" else None]
                    names.update(each.alias for each in earlier)
            below = scope
        return {name.lower() for name in names}

    def _list_start(self, index: int) -> int:
        """The nearest SELECT or open parenthesis before a token."""
        while (index := index - 1) > 0 and (word := self.tokens[index].word) not in ("(", "[", "SELECT"):
            if word in (")", "]"):
                index = opening(self.tokens, index)
        return max(index, 0)

    def _schema_in(self, expression: str, scope: exp.Expr | None, place: exp.Expr) -> StructType:
        if scope is self.tree and self.rows:
            return self.rows().selectExpr(expression).schema
        probe = exp.Select(expressions=[exp.Var(this=expression)], **(_sources(scope, place) if scope else {}))
        text = (in_scope_of(scope, probe) if scope else probe).sql(DIALECT)
        known = _answers.get()
        known = {} if known is None else known
        if text not in known:
            known[text] = queries.query(self.session, text).schema
        return known[text]

    def _ends_items(self, index: int) -> bool:
        before, word = self.words(index - 1, 2)
        if before in (".", ":", "AS", "DISTINCT", "WITHIN") or word in ("GROUP", "ORDER"):
            return self.words(index + 1, 1) == ["BY"]
        return word in (")", *_AFTER_ITEMS) or (word == "EXCEPT" and before != "*")


def _is_scope(node: exp.Expr) -> bool:
    """The UPDATE inside a MERGE has no table of its own."""
    return isinstance(node, exp.Select) or (isinstance(node, exp.Update | exp.Delete | exp.Merge) and bool(node.this))


def _visible_side(node: exp.Expr, scope: exp.Expr) -> exp.Expr:
    """In a MERGE, a row that is not matched has the columns of one side only."""
    clause = node.find_ancestor(exp.When) if isinstance(scope, exp.Merge) else None
    if clause is None or clause.args.get("matched"):
        return scope
    is_inserted_column = isinstance(node.parent, exp.Tuple) and node.parent.arg_key == "this"
    side = scope.this if clause.args.get("source") or is_inserted_column else scope.args["using"]
    common = scope.args.get("with_")
    return exp.Select(from_=exp.From(this=side.copy()), with_=common and common.copy())


def _sees_sources(node: exp.Expr, scope: exp.Expr, clause: exp.Expr) -> bool:
    """What is inside a source does not see the others, unless it is LATERAL. A join's condition does."""
    if isinstance(clause, exp.Join):
        return isinstance(clause.this, exp.Lateral) or not _holds(clause.this, node)
    is_source = clause.arg_key in ("this", "using") and not isinstance(scope, exp.Select)
    return not is_source and clause.arg_key not in ("with_", "from_", "limit", "offset")


def _sources(scope: exp.Expr, place: exp.Expr) -> dict[str, object]:
    """Without the one that holds `place`, those after it, and the conditions: they would raise the question again."""
    if not isinstance(scope, exp.Select):
        source = scope.args.get("using")
        joins = [exp.Join(this=source.copy(), kind="CROSS")] if isinstance(source, exp.Expr) else []
        return {"from_": exp.From(this=scope.this.copy()), "joins": joins}
    if not (first := scope.args.get("from_")) or _holds(first, place):
        return {}
    joins = []
    for join in scope.args.get("joins") or ():
        if _holds(join.this, place):
            break
        joins.append(copy := join.copy())
        if join.args.get("on"):
            copy.set("on", exp.true())
        if _holds(join, place):
            # Its condition sees both sides, also of a join that gives only the left.
            copy.set("kind", None)
            break
    laterals = takewhile(lambda each: not _holds(each, place), scope.args.get("laterals") or ())
    return {"from_": first.copy(), "joins": joins, "laterals": [each.copy() for each in laterals]}


def _holds(outer: exp.Expr, node: exp.Expr | None) -> bool:
    while node is not None and node is not outer:
        node = node.parent
    return node is not None
