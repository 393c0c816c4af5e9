"""The last look at a plan, as it leaves for Sail."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pyspark.errors import AnalysisException
from pyspark.sql.connect import proto

from headrace.runtime.spark import calls, file_metadata, files, queries

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session


def prepare(session: "Session", plan: proto.Plan) -> None:
    for node in messages(plan):
        if isinstance(node, proto.Read.DataSource):
            _require_files(node)
        elif isinstance(node, proto.Expression.ExpressionString) and "current_" in node.expression.lower():
            node.expression = queries.with_current_names(session, node.expression)
        elif isinstance(node, proto.Expression) and node.HasField("unresolved_function"):
            function = node.unresolved_function.function_name.lower()
            if name := session.metastore.current_names().get(function):
                node.literal.string = name
    rewrite_functions(plan)


def rewrite_functions(plan: proto.Plan) -> None:
    """Once for each plan that leaves, on its own copy: a second time would rewrite the rewrites."""
    file_metadata.resolve(plan)
    nodes = list(messages(plan))
    windowed = [node.window_function for node in nodes if isinstance(node, proto.Expression.Window)]
    skipped = set(map(id, windowed))
    # Inner nodes come first.
    for node in reversed(nodes):
        match node:
            case proto.Expression() if id(node) not in skipped:
                calls.in_plan(node)
            case proto.Expression.ExpressionString():
                node.expression = calls.in_text(node.expression)
            case proto.SQL():
                node.query = calls.in_text(node.query)
            case proto.SetOperation(set_op_type=proto.SetOperation.SET_OP_TYPE_INTERSECT, is_all=True):
                raise calls.intersect_all_refusal()


def _require_files(source: proto.Read.DataSource) -> None:
    """They may have been moved since the DataFrame was made, and Sail would read that as zero rows."""
    for url in source.paths:
        if url.startswith("file://") and not (path := files.path_of(url)).exists():
            raise AnalysisException(f"[PATH_NOT_FOUND] {path} has been moved or deleted since spark.read found it.")


def messages(root: Any) -> Iterator[Any]:
    pending = [root]
    while pending:
        yield (message := pending.pop())
        for field, value in message.ListFields():
            if field.message_type and not field.message_type.GetOptions().map_entry:
                pending += [value] if hasattr(value, "ListFields") else value
