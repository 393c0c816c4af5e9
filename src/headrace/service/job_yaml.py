"""A job's settings, written as a bundle."""

import re

import yaml

from headrace.model.json import Json
from headrace.model.plan import with_nested
from headrace.rules.defaults import with_defaults

_SET_BY_DEPLOYING = ("format", "edit_mode", "deployment")
_DEFAULTS: Json = {
    "timeout_seconds": 0,
    "run_if": "ALL_SUCCESS",
    "email_notifications": {},
    "webhook_notifications": {},
}


class _Dumper(yaml.SafeDumper):  # type: ignore[misc]
    def ignore_aliases(self, _data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # A bundle takes more spellings for a number than PyYAML does, such as 1e3 and 0o7.
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, '"' if re.match(r"[-+.0-9]|.*\n", text) else None)


_Dumper.add_representer(str, _text)


def as_bundle(settings: Json) -> str:
    """A whole `databricks.yml`."""
    job = {name: value for name, value in with_defaults(settings).items() if name not in _SET_BY_DEPLOYING}
    # A bundle's job queues unless it says otherwise.
    job.setdefault("queue", {"enabled": False})
    for owner in (job, *with_nested(job.get("tasks", ()))):
        for name, default in _DEFAULTS.items():
            if owner.get(name) == default:
                del owner[name]
    key = "_".join(re.findall("[a-z0-9]+", job["name"].lower()))[:60].lstrip("0123456789_") or "job"
    bundle = {"bundle": {"name": key}, "resources": {"jobs": {key: job}}}
    return str(yaml.dump(bundle, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20))
