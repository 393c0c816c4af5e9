"""Matplotlib's figures in a notebook. Nothing here imports matplotlib before the notebook does."""

import sys
from io import BytesIO
from typing import Any
from weakref import WeakSet

from headrace.runtime.namespace import display

_BACKEND = "headrace.runtime.notebook.figure_backend"
_drawn: WeakSet[Any] = WeakSet()


class BackendChooser:
    """An import hook that finds nothing. MPLBACKEND would also reach other Pythons that a cell starts."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "matplotlib.pyplot":
            settings = sys.modules["matplotlib"].rcParams
            # Reading it in the usual way would choose one.
            if not isinstance(dict.get(settings, "backend"), str):
                settings["backend"] = f"module://{_BACKEND}"


def png(figure: Any) -> bytes:
    _drawn.add(figure)
    figure.savefig(image := BytesIO(), format="png", bbox_inches="tight")
    return image.getvalue()


def show_open() -> None:
    """Shows those that the cell has not displayed, and closes all."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot and _BACKEND in sys.modules and _BACKEND in pyplot.get_backend():
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            if figure not in _drawn and any(each is not figure.patch for each in figure.get_children()):
                display(figure)
        pyplot.close("all")
