"""The facts of Python, from its syntax tree. A string counts as SQL only where it is given to `sql`."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from headrace.analysis.code.facts import ANY, Does, Fact

_FILE = "checked-code"
_IPYTHON_LINE = re.compile(r"^([ \t]*)(?:\w+ *= *)?[%!][A-Za-z%./].*", re.MULTILINE)
_DECLARING = ("text", "dropdown", "combobox", "multiselect")
_SAVING = ("saveAsTable", "save", "insertInto", "parquet", "csv", "json", "orc", "text", "jdbc")
_WRITING_WORDS = re.compile(r"insert|delete|truncate|drop|replace", re.IGNORECASE)
_GUARDING = (ast.If, ast.IfExp, ast.BoolOp, ast.Try, ast.Match, ast.While, ast.For, ast.With)
_OPENING = {*ast.stmt.__subclasses__(), *_GUARDING}
_STATING = {ast.Assign, ast.AnnAssign, ast.Raise}
_WITH_CHILDREN = {kind for kind in vars(ast).values() if getattr(kind, "_fields", None) and kind is not ast.Constant}
_METHODS = {
    *_DECLARING,
    *_SAVING,
    *("get", "getArgument", "set", "exit", "sql", "table", "load", "join", "subtract", "exceptAll"),
    *("append", "delete", "createOrReplace"),
}
_LONGEST_TEXT = 100_000

# Such as for an invalid escape. They are the task's to print when it runs.
warnings.filterwarnings("ignore", module=_FILE)


@dataclass(frozen=True, slots=True)
class _Context:
    statement_line: int = 0
    function: str = ""
    guarded: bool = False
    """It may be skipped, or its error caught."""


class PythonReader:
    """Of one file, whose cells share their variables."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._chains: dict[str, dict[str, ast.Call]] = {}
        self._tables_read: list[str] = []
        self._found: list[Fact] = []
        self._mentions: set[tuple[str, str]] = set()

    def facts(self, code: str) -> list[Fact]:
        """Lines count from 1 in `code`. Raises SyntaxError."""
        self._found, self._mentions = [], set()
        try:
            self._visit(_parse(code), _Context())
        except (RecursionError, MemoryError, ValueError):
            raise SyntaxError("it is nested too deeply, or is not text") from None
        return self._found + [Fact(Does.MENTION, name, function=function) for name, function in self._mentions]

    def _visit(self, node: ast.AST, context: _Context) -> None:
        """Children come before their parent, which is the order of a chain of calls. Most of a check's time is here."""
        kind, start = type(node), len(self._found)
        if kind in _OPENING:
            context = _entered(node, context)
        for field in node._fields:
            value = getattr(node, field)
            for child in value if type(value) is list else (value,):
                if type(child) is ast.Name:
                    self._mentions.add((child.id, context.function))
                elif type(child) in _WITH_CHILDREN:
                    self._visit(child, context)
        if type(node) is ast.Attribute:
            self._mentions.add((node.attr, context.function))
        elif type(node) is ast.If and node.orelse:
            self._found[start:] = _without_clears_of_other_branch(self._found[start:], node.orelse[0].lineno)
        elif kind in _STATING or (type(node) is ast.Call and _may_matter(node)):
            found = self._of_node(node, context)
            self._found += [Fact(*each, context.statement_line, context.function) for each in found]

    def _of_node(self, node: ast.AST, context: _Context) -> Iterator[tuple[Does, str, int]]:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                self._chains[name] = self._chain(value)
                self._texts[name] = self._text(value)[:_LONGEST_TEXT] if _is_text(value) else f"{{{name}}}"
            case ast.Raise() | ast.Call(ast.Attribute(ast.Name("sys"), "exit"), [ast.Constant(1)]):
                yield Does.MAY_RAISE if context.guarded or context.function else Does.RAISE, "", node.lineno
            case ast.Call():
                line = node.func.end_lineno or node.lineno
                yield from ((does, name, line) for does, name in _of_dbutils(node, guarded=context.guarded))
                yield from self._of_spark(node, line)

    def _of_spark(self, call: ast.Call, line: int) -> Iterator[tuple[Does, str, int]]:
        method, first = _name(call.func), _argument(call, 0, "sqlQuery", "name", "tableName", "path")
        if method == "sql" and first:
            yield from self._of_sql(first, line)
        elif method in ("table", "load") and first:
            self._tables_read.append(self._text(first))
        elif method in ("subtract", "exceptAll") or (method == "join" and "anti" in _literal(call, 2, "how")):
            yield from ((Does.CLEAR, table, line) for table in self._tables_read)
        elif method in (*_SAVING, "append", "delete", "createOrReplace"):
            yield from self._of_write(call, method, self._text(first) if first else ANY, line)

    def _of_write(self, call: ast.Call, method: str, target: str, line: int) -> Iterator[tuple[Does, str, int]]:
        chain = self._chain(call.func)
        if source := (chain.get("forName") or chain.get("forPath")) if method == "delete" else chain.get("writeTo"):
            target = self._text(source.args[-1]) if source.args else ANY
            yield Does.APPEND if method == "append" else Does.CLEAR, target, line
            return
        if method not in _SAVING:
            return
        given = _argument(call, None, "mode")
        if given is None and "mode" in chain:
            given, line = _argument(chain["mode"], 0, "saveMode"), chain["mode"].func.end_lineno or line
        mode = self._text(given) if given else ""
        if method == "insertInto":
            overwrite = _argument(call, 1, "overwrite")
            mode = mode or "append" if overwrite is None or ast.unparse(overwrite) == "False" else "overwrite"
        if mode.lower() == "overwrite":
            yield Does.CLEAR, target, line
        # Delta skips a write whose application and version it has seen.
        elif mode.lower() == "append" and not any("txnappid" in ast.unparse(each).lower() for each in chain.values()):
            yield Does.APPEND, target, line

    def _of_sql(self, argument: ast.expr, line: int) -> Iterator[tuple[Does, str, int]]:
        if not _WRITING_WORDS.search(text := self._text(argument)):
            return
        from headrace.analysis.code.sql import sql_facts

        last = argument.end_lineno or line
        with suppress(SyntaxError):
            yield from (
                (each.does, each.name, min(argument.lineno + each.line - 1, last)) for each in sql_facts(text, "python")
            )

    def _chain(self, node: ast.expr) -> dict[str, ast.Call]:
        """The calls in `a.b().c()` by name, with those that made `a`."""
        found: dict[str, ast.Call] = {}
        while isinstance(node, ast.Attribute | ast.Call):
            if isinstance(node, ast.Call):
                found.setdefault(_name(node.func), node)
            node = node.func if isinstance(node, ast.Call) else node.value
        return self._chains.get(_name(node), {}) | found

    def _text(self, node: ast.expr) -> str:
        """With `{expression}` for each part that is not known."""
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name(name):
                return self._texts.get(name, f"{{{name}}}")
            case ast.JoinedStr(parts):
                return "".join(map(self._text, parts))
            case ast.BinOp(left, ast.Add(), right):
                return self._text(left) + self._text(right)
            case ast.FormattedValue(inner) | ast.BinOp(inner, ast.Mod()):
                return self._text(inner)
            case ast.Call(ast.Attribute(inner, "format" | "strip")):
                return self._text(inner)
            case ast.Call(function, [inner]) if _name(function) == "dedent":
                return self._text(inner)
        return "{" + re.sub(r"\W+", "_", ast.unparse(node)) + "}"


def _parse(code: str) -> ast.AST:
    try:
        return ast.parse(code, _FILE)
    except SyntaxError:
        return ast.parse(_IPYTHON_LINE.sub(r"\1pass", code), _FILE)


def _entered(node: ast.AST, context: _Context) -> _Context:
    if isinstance(node, ast.stmt):
        context = _Context(node.lineno, context.function, context.guarded)
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        # Nothing has to name these for them to be called.
        is_implied = node.decorator_list or node.name.startswith("__")
        return replace(context, guarded=True) if is_implied else replace(context, function=node.name)
    if isinstance(node, _GUARDING) and not (isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)):
        return replace(context, guarded=True)
    return context


def _without_clears_of_other_branch(facts: list[Fact], else_line: int) -> list[Fact]:
    """In "overwrite if the table is missing, else append", the overwrite does nothing for the append."""
    writes = {(each.does, each.name, each.statement_line >= else_line) for each in facts}

    def is_bypassed(clear: Fact) -> bool:
        own = clear.statement_line >= else_line
        return (
            (Does.APPEND, clear.name, not own) in writes
            and (Does.CLEAR, clear.name, not own) not in writes
            and (Does.APPEND, clear.name, own) not in writes
        )

    return [each for each in facts if each.does is not Does.CLEAR or not is_bypassed(each)]


def _may_matter(call: ast.Call) -> bool:
    return _name(call.func) in _METHODS or _hands_over_widgets(call)


def _hands_over_widgets(call: ast.Call) -> bool:
    arguments = call.args + [each.value for each in call.keywords] if call.keywords else call.args
    return not {"dbutils", "widgets"}.isdisjoint(map(_name, arguments))


def _of_dbutils(call: ast.Call, *, guarded: bool) -> Iterator[tuple[Does, str]]:
    method = _name(call.func)
    owner = _name(call.func.value) if isinstance(call.func, ast.Attribute) else ""
    if (owner == "widgets" and method in _DECLARING) or (owner, method) == ("conf", "set"):
        if (name := _literal(call, 0, "name", "key")) != ANY or owner == "widgets":
            yield Does.DECLARE_WIDGET, name
    elif _hands_over_widgets(call):
        # Code that is out of sight may declare any.
        yield Does.DECLARE_WIDGET, ANY
    elif guarded:
        return
    elif (owner, method) == ("widgets", "get") or (method == "getArgument" and len(call.args + call.keywords) == 1):
        yield Does.READ_WIDGET, _literal(call, 0, "name")
    elif (owner, method) == ("taskValues", "get"):
        yield Does.READ_TASK_VALUE, _literal(call, 0, "taskKey")


def _is_text(node: ast.expr) -> bool:
    is_method = isinstance(node, ast.Call) and _name(node.func) in ("format", "strip", "dedent")
    return is_method or isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp | ast.Name)


def _name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _argument(call: ast.Call, position: int | None, *names: str) -> ast.expr | None:
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((each.value for each in call.keywords if each.arg in names), None)


def _literal(call: ast.Call, position: int | None, *names: str) -> str:
    """Empty if the argument is left out."""
    match _argument(call, position, *names):
        case None:
            return ""
        case ast.Constant(str(text)):
            return text
    return ANY
