"""The backend that matplotlib loads in a notebook: to show a figure is to display it."""

from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from headrace.runtime.namespace import display
from headrace.runtime.notebook.figures import show_open


class FigureManager(FigureManagerBase):
    def show(self) -> None:
        display(self.canvas.figure)

    @classmethod
    def pyplot_show(cls, *, block: bool | None = None) -> None:
        show_open()


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager
