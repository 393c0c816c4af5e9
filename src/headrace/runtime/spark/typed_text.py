"""Finds the uses of `typed_rules` in SQL text. All else stays as it was typed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.errors import SqlglotError
from sqlglot.parsers.databricks import DatabricksParser

from headrace.runtime.spark.functions import Value
from headrace.runtime.spark.syntax import Token, quoted, tokenize
from headrace.runtime.spark.typed_rules import RULES

Span = tuple[int, int]
Apply = Callable[[int, str, Sequence[Value], Callable[[Sequence[Value]], Value]], Value | None]
"""Takes the start of the SELECT that a use is in, its rule's name, the operands, and `Use.again`."""

_OPERATORS: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.DPipe: "||",
}
# They name their own columns.
GENERATORS = {f"{name}{suffix}" for name in ("explode", "posexplode", "inline") for suffix in ("", "_outer")}
GENERATORS |= {"json_tuple", "stack", "window", "session_window"}
_DEPTHS = {"(": 1, "[": 1, ")": -1, "]": -1}
_ITEM = "an item of SELECT that has no alias"


@dataclass(frozen=True)
class _Site:
    name: str
    span: Span
    operands: Sequence[Span]
    alias: str = ""


class _Parser(DatabricksParser):
    """Notes where each operand and each item starts and ends."""

    def _parse_unary(self) -> Any:
        return self._noting("span", super()._parse_unary)

    def _parse_expression(self) -> Any:
        return self._noting("item", super()._parse_expression)

    def _noting(self, key: str, parse: Callable[[], Any]) -> Any:
        first, node = self._curr, parse()
        if node is not None and first:
            node.meta[key] = first.start, self._prev.end + 1
        return node


def rewritten(text: str, apply: Apply, *, is_item: bool = False) -> str:
    """With `is_item`, the text is a column of a result, and keeps its name."""
    pending = list(reversed(_sites(text, is_item)))

    def within(span: Span) -> str:
        pieces, position = [], span[0]
        while pending and pending[-1].span[0] < span[1]:
            site = pending.pop()
            pieces += [text[position : site.span[0]], at(site)]
            position = site.span[1]
        return "".join([*pieces, text[position : span[1]]])

    def at(site: _Site) -> str:
        bounds = [site.span[0], *(bound for span in site.operands for bound in span), site.span[1]]
        pieces = [within(span) for span in pairwise(bounds)]

        def again(operands: Sequence[Value]) -> str:
            return "".join(f"{gap}{operand}" for gap, operand in zip(pieces[::2], [*operands, ""], strict=True))

        plain = "".join(pieces)
        if site.name == _ITEM:
            return plain if plain == text[slice(*site.span)] else f"{plain} AS {quoted(site.alias)} "
        result = apply(_scopes(text)[site.span[0]], site.name, pieces[1::2], again)
        return plain if result is None else f" {result} "

    return within((0, len(text)))


@lru_cache(maxsize=256)
def _sites(text: str, is_item: bool) -> Sequence[_Site]:
    """Outer ones come before those inside them."""
    tokens = tokenize(text)
    if not any(token.word.lower() in RULES or token.word == "||" for token in tokens):
        return []
    dialect = Databricks()
    try:
        tree = _Parser(dialect=dialect).parse(dialect.tokenize(text), text)[0]
    except SqlglotError:
        return []
    nodes = list(tree.walk()) if tree else []
    items = [item for node in nodes if isinstance(node, exp.Select) for item in node.expressions] + nodes[:is_item]
    sites = [
        _Site(_ITEM, item.meta["item"], [], _name(item))
        for item in items
        if "item" in item.meta
        and not isinstance(item, exp.Alias | exp.Aliases)
        and not item.is_star
        and text[slice(*item.meta["item"])].partition("(")[0].strip().lower() not in GENERATORS
    ]
    sites += [site for node in nodes if (site := _operator(node, text))]
    # A name before a list of columns is no call.
    starts = {node.meta["span"][0] for node in nodes if "span" in node.meta}
    sites += [site for index, token in enumerate(tokens) if token.start in starts for site in _call(tokens, index)]
    unique = {(site.name, site.span): site for site in sites}
    return sorted(unique.values(), key=lambda site: (site.span[0], -site.span[1]))


@lru_cache(maxsize=256)
def _scopes(text: str) -> Mapping[int, int]:
    """For the start of each token, that of its SELECT."""
    scopes, open_ones = {}, [0]
    for token in tokenize(text):
        if token.word == "SELECT":
            open_ones[-1] = token.start
        scopes[token.start] = open_ones[-1]
        if token.word == "(":
            open_ones.append(open_ones[-1])
        elif token.word == ")":
            open_ones.pop()
    return scopes


def _span(node: exp.Expr) -> Span | None:
    # The parser replaces a lambda's variable, and its fields, after their span is noted.
    if isinstance(node, exp.Identifier) and "start" in node.meta:
        return node.meta["start"], node.meta["end"] + 1
    if "span" in node.meta or not isinstance(node, (*_OPERATORS, exp.IntDiv, exp.Dot)):
        return node.meta.get("span")
    left, right = _span(node.this), _span(node.expression)
    return left and right and (left[0], right[1])


def _operator(node: exp.Expr, text: str) -> _Site | None:
    if isinstance(node, exp.Cast) and (span := _span(node)):
        tail = tokenize(text[slice(*span)])[-2:]
        is_cast = [token.word for token in tail] == ["::", "STRING"]
        return _Site("string", span, [(span[0], span[0] + tail[0].start)]) if is_cast else None
    # sqlglot groups a sum of intervals by itself, whatever comes before it.
    if not (operator := _OPERATORS.get(type(node))) or any(map(_is_interval, (node.this, node.expression))):
        return None
    left, right = _span(node.this), _span(node.expression)
    if not left or not right or [token.word for token in tokenize(text[left[1] : right[0]])] != [operator]:
        return None
    return _Site("concat" if operator == "||" else operator, (left[0], right[1]), [left, right])


def _is_interval(node: exp.Expr) -> bool:
    return isinstance(node, exp.Interval) or (isinstance(node, exp.Add) and isinstance(node.this, exp.Interval))


def _call(tokens: list[Token], index: int) -> Iterator[_Site]:
    name = tokens[index].word.lower()
    is_cast = name in ("cast", "try_cast")
    if not (is_cast or (name in RULES and name.isidentifier())) or _word(tokens, index + 1) != "(":
        return
    *commas, close = _separators(tokens, index + 1)
    first = index + 2 + (_word(tokens, index + 2) in ("DISTINCT", "ALL"))
    bounds = list(zip([first, *(comma + 1 for comma in commas)], [*commas, close], strict=True))
    if is_cast:
        if (_word(tokens, close - 2), _word(tokens, close - 1)) != ("AS", "STRING"):
            return
        name, bounds = "string", [(first, close - 2)]
    if any(start >= end for start, end in bounds):
        return
    if (_word(tokens, close + 1), _word(tokens, close + 2)) == ("FILTER", "("):
        close = _separators(tokens, close + 2)[-1]
    if _word(tokens, close + 1) == "OVER":
        close = _separators(tokens, close + 2)[-1] if _word(tokens, close + 2) == "(" else close + 2
    operands = [(tokens[start].start, tokens[end - 1].end) for start, end in bounds]
    yield _Site(name, (tokens[index].start, tokens[close].end), operands)


def _word(tokens: list[Token], index: int) -> str:
    return tokens[index].word if index < len(tokens) else ""


def _separators(tokens: list[Token], opening: int) -> list[int]:
    """The commas of the parentheses that open there, and their end."""
    found, depth = [], 0
    for index in range(opening, len(tokens)):
        depth += _DEPTHS.get(tokens[index].word, 0)
        if not depth or (depth == 1 and tokens[index].word == ","):
            found.append(index)
        if not depth:
            break
    return found


def _name(node: exp.Expr) -> str:
    """Spark's name for a column that has no alias."""
    match node:
        case exp.Column() | exp.Literal():
            return str(node.name)
        case exp.Paren() | exp.Cast(this=exp.Column()):
            return _name(node.this)
        case exp.DPipe():
            return f"concat({_name(node.this)}, {_name(node.expression)})"
        case exp.Binary() if type(node) in _OPERATORS:
            return f"({_name(node.this)} {_OPERATORS[type(node)]} {_name(node.expression)})"
        case exp.Round():
            return f"round({_name(node.this)}, {_name(node.args.get('decimals') or exp.Literal.number(0))})"
        case exp.Sum() | exp.Avg():
            return f"{node.key}({_name(node.this)})"
    return node.sql(Databricks, normalize_functions="lower", comments=False)
