"""The IPython shell that runs Python cells."""

import atexit
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from headrace.model.home import Home
from headrace.runtime.context import UnsupportedError
from headrace.runtime.notebook.displays import Displays, teach
from headrace.runtime.tracebacks import Place, cell_places

# IPython's own would install into the environment that every task shares.
_INSTALLERS = ("uv", "conda", "mamba", "micromamba")


class _CellCompiler(CachingCompiler):
    place = Place("")

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        name = f"<cell-{len(cell_places) + 1}>"
        cell_places[name] = self.place
        return name


class _PlainResults(DisplayHook):
    def write_output_prompt(self) -> None:
        """A log has no use for `Out[1]:`."""

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        plain = format_dict.get("text/plain", "")
        Shell.instance().displays.bundle(format_dict, f"\n{plain}" if "\n" in plain else plain)

    def log_output(self, format_dict: Any) -> None:
        """IPython would keep every output in memory."""


class _Publisher(DisplayPublisher):
    def publish(self, data: Any, *_args: Any, update: bool = False, **_options: Any) -> None:
        # A progress bar would fill the recording with its updates.
        if data and not update:
            Shell.instance().displays.bundle(data, data.get("text/plain", ""))
        elif "text/plain" in data:
            print(data["text/plain"])


class Shell(InteractiveShell):
    displays: Displays
    _shown: BaseException | None = None

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        """Figures are always inline."""
        return None, "inline"

    def showtraceback(self, *args: Any, **options: Any) -> None:
        """The task reports its error itself."""
        self._shown = sys.exception()

    showsyntaxerror = showindentationerror = showtraceback

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        with self._raising_what_is_shown():
            return super().run_line_magic(magic_name, line, _stack_depth + 1)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        with self._raising_what_is_shown():
            return super().run_cell_magic(magic_name, line, cell)  # type: ignore[no-untyped-call]

    @contextmanager
    def _raising_what_is_shown(self) -> Iterator[None]:
        """Magics such as %%capture and %run show the error of their code, and then go on."""
        self._shown = None
        yield
        if self._shown is not None:
            raise self._shown

    def run_python(self, code: str, place: Place) -> None:
        _CellCompiler.place = place
        result = self.run_cell(code, store_history=False)  # type: ignore[no-untyped-call]
        error = result.error_before_exec or result.error_in_exec
        if error is not None:
            raise error


def shell_for(home: Home) -> Shell:
    """Built once, which is in the warm parent when there is one for notebooks."""
    if Shell.initialized():
        return Shell.instance()
    # History would start a thread, and the parent must have only one.
    config = Config(HistoryManager={"enabled": False})
    folder = home.run / "ipython"
    folder.mkdir(exist_ok=True)
    shell = Shell.instance(
        config=config,
        ipython_dir=str(folder),
        compiler_class=_CellCompiler,
        displayhook_class=_PlainResults,
        display_pub_class=_Publisher,
        automagic=False,
        colors="nocolor",
        cache_size=0,
    )
    teach(shell.display_formatter)
    atexit.unregister(shell.atexit_operations)
    warnings.filterwarnings("ignore", "To exit: use")
    shell.user_ns.update(exit=sys.exit, quit=sys.exit)
    # IPython's wrapper holds the original `open`. Where paths are rewritten, a UDF that names it could not be pickled.
    del shell.user_ns["open"]
    for name in _INSTALLERS:
        shell.register_magic_function(_refusal(f"%{name}"), "line_cell", name)
    return shell


def _refusal(magic: str) -> Any:
    def refuse(line: str, cell: str | None = None) -> NoReturn:
        raise UnsupportedError(magic)

    return refuse
