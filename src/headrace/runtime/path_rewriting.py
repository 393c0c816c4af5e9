"""The fallback for hosts where `/Volumes`, `/Workspace` and `/dbfs` cannot be mounted.

The few functions through which Python and pyarrow reach files are replaced by ones that turn those roots into the
home's folders. pathlib, shutil, glob, pandas and the import system are built on them and follow. Child processes and
other native code do not.
"""

import copy
import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from pathlib import Path
from types import MethodType, ModuleType
from typing import Any, Self
from urllib.parse import quote

from headrace.runtime.paths import Paths, is_within

Function = Callable[..., Any]

_TAKE_ONE_PATH = (
    *("access", "chdir", "chflags", "chmod", "chown", "getxattr", "lchflags", "lchmod", "lchown", "listdir"),
    *("listxattr", "lstat", "mkdir", "mkfifo", "mknod", "open", "pathconf", "readlink", "remove", "removexattr"),
    *("rmdir", "scandir", "setxattr", "stat", "statvfs", "truncate", "unlink", "utime"),
)

# Module, function, and the position and name of each parameter that is a path.
_PATH_PARAMETERS: dict[str, dict[str, dict[int, str]]] = {
    "posix": {name: {0: "path"} for name in _TAKE_ONE_PATH}
    | {name: {0: "src", 1: "dst"} for name in ("link", "rename", "replace", "symlink")}
    | {"getcwd": {}, "getcwdb": {}},
    "_io": {"open": {0: "file"}, "open_code": {0: "path"}},
    "importlib.machinery": {"SourceFileLoader.get_data": {1: "path"}},
    "sqlite3": {"connect": {0: "database"}},
    "subprocess": {"Popen.__init__": {10: "cwd"}},
    # It keeps the `unlink` of the time when it was imported.
    "tempfile": {"_TemporaryFileCloser.__init__": {2: "name"}},
    "pyarrow.util": {"_stringify_path": {0: "path"}},
    "pyarrow.lib": {"encode_file_path": {0: "path"}},
    "pyarrow._fs": {"tobytes": {0: "o"}},
    "pyarrow.dataset": {"dataset": {5: "partition_base_dir"}},
}
# Other modules use this same function for text that is not a path.
_IN_ONE_MODULE_ONLY = {"tobytes"}


def install(paths: Paths) -> None:
    """Call it once. It lasts for the life of the process, and forked children inherit it."""
    rewriter = _Rewriter(paths)
    rewriter.patch([name for name in _PATH_PARAMETERS if name in sys.modules], list(sys.modules.values()))
    sys.meta_path.insert(0, _PatchOnImport(rewriter))
    # Whatever was missing from sys.path until now is remembered as missing.
    sys.path_importer_cache.clear()

    create_module = ExtensionFileLoader.create_module

    def create_from_disk(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
        spec = copy.copy(spec)
        spec.origin = rewriter.on_disk(spec.origin)
        return create_module(loader, spec)

    ExtensionFileLoader.create_module = create_from_disk  # type: ignore[method-assign, assignment]


class _Rewriter:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        # Finding them reads a link in the home, which cannot be done through the calls that need them.
        _ = paths.host_folders
        self._folders = {root: str(folder) for root, folder in paths.roots.items()}
        # The kernel gives the working folder with its links resolved.
        self._resolved_folders = {root: str(folder.resolve()) for root, folder in paths.roots.items()}

    def on_disk(self, argument: Any) -> Any:
        """The argument itself, unless it is a path below one of the roots."""
        if not isinstance(argument, str | bytes | os.PathLike):
            return argument
        given = os.fspath(argument)
        path = os.fsdecode(given)
        real = self._paths.on_disk(path)
        return argument if real == path else _like(given, real)

    def patch(self, module_names: Iterable[str], importers: Iterable[object]) -> None:
        """Replaces the functions of these modules, also where `importers` have bound them to names of their own."""
        replacements = {}
        for module_name in module_names:
            for dotted_name, parameters in _PATH_PARAMETERS[module_name].items():
                class_name, _, name = dotted_name.rpartition(".")
                module = sys.modules[module_name]
                owner = getattr(module, class_name, None) if class_name else module
                # Each platform has only some of them.
                if original := getattr(owner, name, None):
                    replacement = _Replacement(original, self._rewriting(name, original, parameters))
                    setattr(owner, name, replacement)
                    if name not in _IN_ONE_MODULE_ONLY:
                        replacements[id(original)] = replacement
        _rebind(replacements, importers)

    def _rewriting(self, name: str, original: Function, parameters: dict[int, str]) -> Function:
        call = functools.partial(self._call, original, parameters)
        if name in ("getcwd", "getcwdb"):
            return lambda: _as_written(original(), self._resolved_folders)
        if name == "readlink":
            return lambda *arguments, **keywords: _as_written(call(*arguments, **keywords), self._folders)
        if name == "scandir":
            return lambda path=None: call(path) if self.on_disk(path) is path else _Listing(call(path), path)
        if name == "connect":
            return lambda database, *arguments, **keywords: call(self._sqlite_uri(database), *arguments, **keywords)
        return call

    def _call(self, original: Function, parameters: dict[int, str], /, *arguments: Any, **keywords: Any) -> Any:
        positional = list(arguments)
        written = {}
        for position, name in parameters.items():
            given: Any = arguments[position] if position < len(arguments) else keywords.get(name)
            if (real := self.on_disk(given)) is not given:
                written[real] = os.fspath(given)
                if position < len(arguments):
                    positional[position] = real
                else:
                    keywords[name] = real
        try:
            return original(*positional, **keywords)
        except OSError as error:
            for attribute in ("filename", "filename2"):
                if (real := getattr(error, attribute)) in written:
                    setattr(error, attribute, written[real])
            raise

    def _sqlite_uri(self, database: Any) -> Any:
        if isinstance(database, str) and database.startswith("file:/"):
            path = "/" + database.removeprefix("file:").lstrip("/")
            for root, folder in self._folders.items():
                if path.startswith(f"{root}/") and self.on_disk(path) is not path:
                    return f"file:{quote(folder)}{path.removeprefix(root)}"
        return database


def _like(model: str | bytes, path: str) -> str | bytes:
    return os.fsencode(path) if isinstance(model, bytes) else path


def _as_written(result: str | bytes, folders: dict[str, str]) -> str | bytes:
    path = os.fsdecode(result)
    for root, folder in folders.items():
        if is_within(path, folder):
            return _like(result, root + path.removeprefix(folder))
    return result


class _Replacement:
    """Stands in for a function. Unlike a `def`, it does not become a method when a class stores a built-in."""

    def __init__(self, original: Function, call: Function) -> None:
        functools.update_wrapper(self, original)
        self._name = original.__qualname__
        self._is_method = hasattr(original, "__get__")
        self._call = call

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        return MethodType(self, instance) if self._is_method and instance is not None else self

    def __reduce__(self) -> str:
        return self._name


def _rebind(replacements: dict[int, _Replacement], importers: Iterable[object]) -> None:
    """`replacements` is keyed by the id of the original, since not every global can be hashed."""
    for module in importers:
        if issubclass(type(module), ModuleType):
            # Plain attribute access would load a module that is waiting to be imported lazily.
            namespace = object.__getattribute__(module, "__dict__")
            namespace.update(
                {name: replacements[id(old)] for name, old in namespace.items() if id(old) in replacements}
            )
    # shutil and others ask these sets what a function can do.
    for able in (os.supports_dir_fd, os.supports_effective_ids, os.supports_fd, os.supports_follow_symlinks):
        able.update([replacements[id(old)] for old in able if id(old) in replacements])
    # From Python 3.13, `Path.glob` goes through functions that this class keeps.
    if globber := getattr(sys.modules.get("glob"), "_StringGlobber", None):
        for name in list(vars(globber)):
            if replacement := replacements.get(id(getattr(globber, name, None))):
                setattr(globber, name, replacement)


class _Entry:
    """An `os.DirEntry`, which cannot be built or subclassed, with its path as the caller wrote it."""

    __class__ = os.DirEntry  # type: ignore[assignment]

    def __init__(self, entry: os.DirEntry[Any], folder: Any) -> None:
        self._entry = entry
        self.path = os.path.join(folder, entry.name)  # noqa: PTH118

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> Any:
        return self.path

    def __repr__(self) -> str:
        return repr(self._entry)


class _Listing(Iterator[_Entry]):
    def __init__(self, entries: Any, folder: str | bytes | Path) -> None:
        self._entries = entries
        self._folder = folder

    def __next__(self) -> _Entry:
        return _Entry(next(self._entries), self._folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries.close()


class _PatchOnImport:
    """Patches a module as soon as it has run, before its importer can bind any of its functions."""

    def __init__(self, rewriter: _Rewriter) -> None:
        self._rewriter = rewriter

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _PATH_PARAMETERS else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            submodules = [loaded for each, loaded in sys.modules.copy().items() if each.startswith(f"{name}.")]
            self._rewriter.patch([name], submodules)

        spec.loader = copy.copy(spec.loader)
        spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec
