"""Whether an attempt undoes the Delta commits of those before it."""

from collections.abc import Iterator

from headrace.model.errors import Problem
from headrace.model.json import Json
from headrace.model.states import Code, Status
from headrace.model.touches import REFUSED

TAG = "headrace.rollback"


def tag_problems(settings: Json) -> Iterator[Problem]:
    if _value(settings) not in ("true", "false"):
        yield Problem(("tags", TAG), f"The tag {TAG} takes true or false.")


def is_on(settings: Json) -> bool:
    return _value(settings) == "true"


def was_refused(status: Status) -> bool:
    """Another attempt would only be refused again."""
    return status.code is Code.INVALID_RUN_CONFIGURATION and status.message.startswith(REFUSED)


def _value(settings: Json) -> str:
    return str(settings.get("tags", {}).get(TAG, "false")).lower()
