"""The facts of SQL, from sqlglot's tokens: comments and strings hold no statements."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import ClassVar, Literal

from sqlglot import TokenType
from sqlglot.dialects.databricks import Databricks
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token

from headrace.analysis.code.facts import ANY, Does, Fact, may_be_same_table

Origin = Literal["notebook", "file", "python"]

_QUOTED = {TokenType.STRING: "'", TokenType.RAW_STRING: "'", TokenType.IDENTIFIER: "`"}
_CLEARING = (
    "DELETE FROM",
    "TRUNCATE TABLE",
    "DROP TABLE IF EXISTS",
    "DROP TABLE",
    "CREATE OR REPLACE TABLE",
    "REPLACE TABLE",
    # Without IF NOT EXISTS, a retry fails here and adds nothing.
    "CREATE TABLE",
    "INSERT OVERWRITE TABLE",
    "INSERT OVERWRITE",
)
_ONLY_NEW_ROWS = (" NOT EXISTS ", " NOT IN ", " ANTI ", " EXCEPT ", " MINUS ", " IS NULL ", " MAX ( ")
_SUBSTITUTION = re.compile(r"(?<!\\)\$\{(\w+)\}")


class _Tokenizer(Databricks.Tokenizer):
    COMMANDS: ClassVar = set()


def sql_facts(text: str, origin: Origin) -> list[Fact]:
    """Lines count from 1 in `text`. Raises SyntaxError."""
    try:
        tokens = _Tokenizer("databricks").tokenize(text)
    except TokenError:
        raise SyntaxError("a quote or a comment is not closed") from None
    groups = groupby(tokens, lambda token: token.token_type is TokenType.SEMICOLON)
    statements = [_Statement(text, list(group)) for is_end, group in groups if not is_end]
    return [fact for each in statements for fact in (*each.writes(), *each.parameters(origin))]


class _Statement:
    def __init__(self, text: str, tokens: list[Token]) -> None:
        self._text = text
        self._tokens = tokens
        self._words = [_QUOTED.get(token.token_type) or token.text.upper() for token in tokens]
        self._spelt = f" {' '.join(self._words)} "

    def writes(self) -> Iterator[Fact]:
        if verb := next((verb for verb in _CLEARING if self._spelt.startswith(f" {verb} ")), None):
            yield self._fact(Does.CLEAR, self._table(len(verb.split())), 0)
        for index, word in enumerate(self._words):
            if word == "INSERT" and self._at(index + 1, "INTO"):
                table = self._table(index + 2 + self._at(index + 2, "TABLE"))
                if not self._replaces() and not self._adds_only_new_rows(table):
                    yield self._fact(Does.APPEND, table, index)

    def parameters(self, origin: Origin) -> Iterator[Fact]:
        if self._at(0, "CREATE", "WIDGET") and len(self._tokens) > 3:
            yield self._fact(Does.DECLARE_WIDGET, self._tokens[3].text, 3)
        elif self._at(0, "SET") and self._at(2, "="):
            yield self._fact(Does.DECLARE_WIDGET, self._tokens[1].text, 1)
        # Python passes its own arguments.
        if origin == "python":
            return
        for index, token in enumerate(self._tokens):
            if self._is_marker(index):
                yield self._fact(Does.READ_WIDGET, self._tokens[index + 1].text, index)
            elif self._opens_name(index, origin):
                yield self._fact(Does.READ_WIDGET, self._tokens[index + 2].text, index)
            elif self._words[index] in ("'", "`"):
                yield from (self._fact(Does.SUBSTITUTE, name, index) for name in _SUBSTITUTION.findall(token.text))
            elif "$" in token.text and (found := _SUBSTITUTION.match(self._text, token.end)):
                yield self._fact(Does.SUBSTITUTE, found[1], index)

    def _is_marker(self, index: int) -> bool:
        """`:name`, but not `column:field` or `struct<name:type>`."""
        if self._words[index] != ":" or not 0 < index < len(self._tokens) - 1:
            return False
        before, colon, name = self._tokens[index - 1 : index + 2]
        word = self._words[index - 1]
        attached = before.end + 1 == colon.start and (word[-1].isalnum() or word[-1] in "_`')]")
        return name.start == colon.end + 1 and self._words[index + 1].isidentifier() and not attached

    def _opens_name(self, index: int, origin: Origin) -> bool:
        """`getArgument('name')` in a notebook, or `{{name}}` in a file."""
        if origin == "notebook":
            return self._at(index, "GETARGUMENT", "(", "'", ")")
        return self._at(index, "{", "{") and self._at(index + 3, "}", "}")

    def _replaces(self) -> bool:
        return any(f" REPLACE {word} " in self._spelt for word in ("WHERE", "USING", "ON"))

    def _adds_only_new_rows(self, table: str) -> bool:
        """It looks at what its own target already holds."""
        sources = (index + 1 for index, word in enumerate(self._words) if word in ("FROM", "JOIN"))
        reads_target = any(may_be_same_table(self._table(index), table) for index in sources)
        return reads_target and any(words in self._spelt for words in _ONLY_NEW_ROWS)

    def _table(self, start: int) -> str:
        """Its name as written."""
        if start >= len(self._tokens):
            return ANY
        end = start + 1
        if self._at(start, "IDENTIFIER", "("):
            end = self._words.index(")", start) + 1 if ")" in self._words[start:] else len(self._words)
        while end < len(self._tokens) and self._words[end] not in ("(", ")", ","):
            if self._tokens[end].start > self._tokens[end - 1].end + 1:
                break
            end += 1
        return self._text[self._tokens[start].start : self._tokens[end - 1].end + 1]

    def _at(self, index: int, *words: str) -> bool:
        return tuple(self._words[index : index + len(words)]) == words

    def _fact(self, does: Does, name: str, index: int) -> Fact:
        line, first = (self._text.count("\n", 0, self._tokens[each].start) + 1 for each in (index, 0))
        return Fact(does, name, line, first)
