"""SQL functions. A call is replaced by the function's body, in which `:p0`, `:p1`, … stand for the arguments."""

import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from pyspark.errors import AnalysisException
from pyspark.sql import functions as F  # noqa: N812
from sqlglot import exp

from headrace.model.json import Json
from headrace.runtime import access
from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import markers, variables
from headrace.runtime.spark.metastore import Name
from headrace.runtime.spark.scopes import Statement
from headrace.runtime.spark.syntax import Cursor, Edit, closing, parse, quoted, tokenize

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_VOLATILE = frozenset(
    {"RAND", "RANDN", "RANDOM", "RANDSTR", "UNIFORM", "UUID", "SHUFFLE", "MONOTONICALLY_INCREASING_ID"}
)


class Parameter(NamedTuple):
    name: str
    data_type: str
    default: str | None


class Call(NamedTuple):
    function: Json
    first: int
    opening: int
    """The tokens with which its name and its arguments start."""
    source: exp.Expr | None
    """What it is in a FROM clause, if it is in one."""


def is_built_in(name: str) -> bool:
    return name.lower() in F.__all__


def find(session: "Session", name: Name) -> Json | None:
    temporary = session.metastore.temporary_functions.get(name[0].lower()) if len(name) == 1 else None
    return temporary or session.metastore.find("function", name)


def parameters_in(text: str) -> list[Parameter]:
    """Also reads the columns of RETURNS TABLE."""
    cursor, found = Cursor(text), []
    while not cursor.done:
        name, data_type = cursor.word(), cursor.data_type()
        found.append(Parameter(name, data_type, cursor.until(",", "COMMENT") if cursor.take("DEFAULT") else None))
        if cursor.take("COMMENT"):
            cursor.string()
        if not cursor.take(","):
            cursor.end("a function's parameters")
    return found


def result_columns(function: Json) -> list[Parameter] | None:
    """None for a scalar function."""
    cursor = Cursor(function["full_data_type"])
    return parameters_in(cursor.group()) if cursor.take("TABLE") else None


def calls(statement: Statement) -> Iterator[Call]:
    """From left to right."""
    nodes = [node for node in statement.tree.find_all(exp.Func) if node.meta_get("start") is not None]
    for node in sorted(nodes, key=lambda node: node.meta["start"]):
        first = last = statement.index_of(node)
        while first > 1 and statement.tokens[first - 1].word == ".":
            first -= 2
        name = [token.value for token in statement.tokens[first : last + 1 : 2]]
        if statement.words(last + 1, 1) != ["("] or (len(name) == 1 and is_built_in(name[0])):
            continue
        if function := find(statement.session, name):
            holder = node.parent.parent if isinstance(node.parent, exp.Dot) else node.parent
            yield Call(function, first, last + 1, holder if isinstance(holder, exp.Table | exp.Lateral) else None)
        elif name[-1].lower().startswith("ai_") and not is_registered(statement.session, name[-1]):
            raise UnsupportedError(f"the AI function {name[-1]}")
        elif len(name) > 1:
            raise AnalysisException(f"[UNRESOLVED_ROUTINE] The function {'.'.join(name)} does not exist.")


def is_registered(session: "Session", name: str) -> bool:
    """Whether Sail has it, built in or as a Python UDF."""
    return name.lower() in of_engine(session)


def of_engine(session: "Session") -> list[str]:
    return [row[0].lower() for row in session.sail_statement("SHOW FUNCTIONS", {}).collect()]


def inlined(statement: Statement) -> Iterator[Edit]:
    """A call among the arguments of another is left for the next round."""
    tokens, done = statement.tokens, -1
    for call in calls(statement):
        if call.first < done:
            continue
        function, done = call.function, closing(tokens, call.opening)
        label = str(function.get("full_name", function["name"]))
        if "full_name" in function:
            access.require("", "function", label)
        written = statement.text[tokens[call.opening].start : tokens[done].end]
        columns = result_columns(function)
        if (columns is not None) != bool(call.source):
            wanted = "TABLE" if call.source else "SCALAR"
            raise AnalysisException(f"[NOT_A_{wanted}_FUNCTION] {label} is not a {wanted.lower()} function.")
        arguments = _arguments(label, parameters_in(function.get("parameter_list", "")), Cursor(written))
        _refuse_capture(statement.session, function, arguments)
        if columns is None:
            text = _scalar(statement.session, function, arguments) + statement.alias(call.first, done, label + written)
        else:
            text = _table(statement.session, function, arguments, columns)
            text += "" if call.source and call.source.alias else f" AS {quoted(function['name'])}"
        yield tokens[call.first].start, tokens[done].end, f" {text} "


def _arguments(label: str, parameters: list[Parameter], cursor: Cursor) -> list[str]:
    names = [each.name.lower() for each in parameters]
    given: dict[str, str] = {}
    items = cursor.items()
    for position, item in enumerate(items):
        if [token.word for token in tokenize(item.text)[1:2]] == ["=>"]:
            name = item.word().lower()
            item.take("=>")
        elif position < len(names) and list(given) == names[:position]:
            name = names[position]
        else:
            raise AnalysisException(f"[WRONG_NUM_ARGS] {label} has no parameter for its argument {position + 1}.")
        if name not in names or name in given:
            raise AnalysisException(f"[UNRECOGNIZED_PARAMETER_NAME] {label} has no parameter {name}, or got it twice.")
        given[name] = item.until()
    values = []
    for name, parameter in zip(names, parameters, strict=True):
        if (value := given.get(name, parameter.default)) is None:
            raise AnalysisException(f"[REQUIRED_PARAMETER_NOT_FOUND] {label} needs a value for {name}.")
        values.append(variables.cast(value, parameter.data_type))
    return values


def _scalar(session: "Session", function: Json, arguments: list[str]) -> str:
    if not any(is_volatile(session, each) for each in arguments):
        return variables.cast(_body(session, function, arguments), function["full_data_type"])
    # As the variable of a lambda, an argument is evaluated once however often the body uses it.
    row = f"arguments_{uuid.uuid4().hex}"
    fields = ", ".join(f"'p{position}', {each}" for position, each in enumerate(arguments))
    body = _scalar(session, function, [f"{row}.p{position}" for position in range(len(arguments))])
    return f"transform(array(named_struct({fields})), {row} -> {body})[0]"


def _table(session: "Session", function: Json, arguments: list[str], columns: list[Parameter]) -> str:
    if any(is_volatile(session, each) for each in arguments):
        raise UnsupportedError(f"a random argument of the table function {function['name']}")
    names = [quoted(each.name) for each in columns]
    values = (f"{variables.cast(name, each.data_type)} AS {name}" for name, each in zip(names, columns, strict=True))
    body = _body(session, function, arguments)
    return f"(SELECT {', '.join(values)} FROM {body} AS {quoted(function['name'])} ({', '.join(names)}))"


def _body(session: "Session", function: Json, arguments: list[str]) -> str:
    values = {f"p{position}": markers.Sql(each) for position, each in enumerate(arguments)}
    return f"({markers.bind(session, function['resolved_definition'], values)})"


def called_by(session: "Session", text: str) -> Iterator[Json]:
    """Also through other functions."""
    for call in calls(Statement(session, text, parse(text))):
        yield call.function
        yield from called_by(session, call.function["resolved_definition"])


def is_volatile(session: "Session", argument: str) -> bool:
    texts = [argument, *(each["resolved_definition"] for each in called_by(session, argument))]
    return any(token.word in _VOLATILE for text in texts for token in tokenize(text))


def _refuse_capture(session: "Session", function: Json, arguments: list[str]) -> None:
    """Inside a query of the body, an argument's `id` would come to mean that query's own `id`."""
    columns = [column for argument in arguments for column in parse(argument).find_all(exp.Column)]
    if not columns or all(token.word != "FROM" for token in tokenize(function["resolved_definition"])):
        return
    nulls = [variables.cast("NULL", each.data_type) for each in parameters_in(function["parameter_list"])]
    text = f"SELECT {_body(session, function, nulls)}"
    body = Statement(session, text, parse(text))
    taken = {each.alias_or_name.lower() for each in body.tree.find_all(exp.Table, exp.TableAlias, exp.Alias)}
    for select in body.tree.find_all(exp.Select):
        if select.args.get("from_"):
            taken.update(name.lower() for name in body.schema_of("*", select.expressions[0]).names)
    for column in columns:
        if (name := column.parts[0].name.lower()) in taken:
            raise UnsupportedError(
                f"passing {column.sql()} to {function['name']}, whose own query also has a {name}. "
                "Give the caller's table an alias of its own, and write alias.column"
            )
