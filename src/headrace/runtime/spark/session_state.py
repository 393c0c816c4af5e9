"""A session's state as JSON. On Databricks it lives in the JVM, and so outlasts Python and is shared by notebooks."""

from base64 import b64decode, b64encode
from typing import TYPE_CHECKING

from pyspark.sql.connect import proto

from headrace.model.json import Json
from headrace.runtime.spark.metastore import GLOBAL_TEMP, Variable

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session


def whole(session: "Session") -> Json:
    metastore = session.metastore
    return {
        "views": _views(session, ""),
        "place": [metastore.catalog, metastore.schema],
        "functions": metastore.temporary_functions,
        "variables": metastore.variables,
        "settings": session.conf.getAll,
    }


def shared(session: "Session") -> Json:
    return {"views": _views(session, f"{GLOBAL_TEMP}.")}


def restore(session: "Session", state: Json) -> None:
    metastore = session.metastore
    for name, view in state.get("views", {}).items():
        metastore.temporary_views[name] = view.get("text") or session.frame_of(
            proto.Relation.FromString(b64decode(view["plan"]))
        )
    if "place" in state:
        metastore.catalog, metastore.schema = state["place"]
        metastore.temporary_functions.update(state["functions"])
        metastore.variables.update({name: Variable(*parts) for name, parts in state["variables"].items()})
        session.configure(dict(state["settings"].items() - session.conf.getAll.items()))


def _views(session: "Session", prefix: str) -> Json:
    return {
        name: {"text": view}
        if isinstance(view, str)
        else {"plan": b64encode(session.relation_of(view).SerializeToString()).decode()}
        for name, view in session.metastore.temporary_views.copy().items()
        if name.startswith(prefix)
    }
