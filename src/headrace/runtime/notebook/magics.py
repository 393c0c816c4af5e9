"""Cells that are neither Python nor SQL."""

import re
import shlex
import subprocess

from headrace.runtime.context import UnsupportedError
from headrace.runtime.dbutils.fs import FileSystem
from headrace.runtime.namespace import display

_FS_VERBS = ("ls", "head", "cp", "mv", "rm", "mkdirs", "put", "mounts", "refreshMounts", "mount", "unmount")
_FS_FLAGS = {"-r": "recurse", "--recurse": "recurse", "-f": "overwrite", "--overwrite": "overwrite"}


def shell(code: str) -> None:
    flag = re.match(r"-e(\s|$)", code)
    status = subprocess.call(["bash", "-ec", code[2:]] if flag else ["bash", "-c", code])
    if flag and status:
        raise ChildProcessError(f"The shell cell ended with status {status}.")


def file_system(files: FileSystem, code: str) -> None:
    verb, *words = shlex.split(code)
    if verb not in _FS_VERBS:
        raise UnsupportedError(f"%fs {verb}")
    options: dict[str, object] = {}
    arguments = []
    for word in words:
        flag, _, value = word.partition("=")
        if flag in _FS_FLAGS:
            options[_FS_FLAGS[flag]] = value.lower() != "false"
        elif flag == "--maxBytes":
            options["max_bytes"] = int(value)
        else:
            arguments.append(word)
    display(getattr(files, verb)(*(arguments or ["/"] * (verb == "ls")), **options))
