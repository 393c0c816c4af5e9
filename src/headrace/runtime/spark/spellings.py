"""Spellings that Sail or sqlglot cannot parse, put in ones that both can."""

import re
from collections.abc import Iterator
from itertools import pairwise

from headrace.runtime.spark.syntax import Edit, Token, closing, edited, tokenize

_WORTH_A_LOOK = re.compile("table|pivot|@", re.IGNORECASE)
_TIMESTAMP = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{3})")


def plain(text: str) -> str:
    tokens = tokenize(text) if _WORTH_A_LOOK.search(text) else []
    return edited(text, [*_table_keywords(tokens), *_versions(tokens), *_pivot_columns(tokens)])


def _table_keywords(tokens: list[Token]) -> Iterator[Edit]:
    """`TABLE t` is `SELECT * FROM t`."""
    starts = ("(", ")", "UNION", "INTERSECT", "EXCEPT", "ALL")
    for index, (token, name) in enumerate(pairwise(tokens)):
        if (
            token.word == "TABLE"
            and (index == 0 or tokens[index - 1].word in starts)
            and (name.is_word or name.word == "`")
            and name.word not in ("AS", "IS", "IN", "LIKE", "FROM")
        ):
            yield token.start, token.end, "SELECT * FROM"


def _versions(tokens: list[Token]) -> Iterator[Edit]:
    """`t@v3` and `t@20240131235959000`."""
    for sign, version in pairwise(tokens):
        if sign.word == "@" and re.fullmatch(r"V\d+", version.word):
            yield sign.start, version.end, f" VERSION AS OF {version.word[1:]}"
        elif sign.word == "@" and (moment := _TIMESTAMP.fullmatch(version.word)):
            yield sign.start, version.end, moment.expand(r" TIMESTAMP AS OF '\1-\2-\3 \4:\5:\6.\7'")


def _pivot_columns(tokens: list[Token]) -> Iterator[Edit]:
    """Sail wants parentheses around the column in `PIVOT (… FOR column IN …)`."""
    for index, (keyword, opening) in enumerate(pairwise(tokens)):
        if (keyword.word, opening.word) == ("PIVOT", "("):
            inside = tokens[index + 2 : closing(tokens, index + 1)]
            for before, column, after in zip(inside, inside[1:], inside[2:], strict=False):
                if (before.word, after.word) == ("FOR", "IN"):
                    yield column.start, column.start, "("
                    yield column.end, column.end, ")"
