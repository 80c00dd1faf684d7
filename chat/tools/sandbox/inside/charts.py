"""matplotlib's backend in the sandbox, where showing a figure saves it."""

from itertools import count
from pathlib import Path
from typing import Any

from matplotlib import rcParams, rcParamsOrig
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

FOLDER = Path("/mnt/data")


class FigureManager(FigureManagerBase):
    def show(self) -> None:
        if not getattr(self.canvas, "is_saved", False):
            paths = (FOLDER / f"figure-{number}.png" for number in count(1))
            unused = next(path for path in paths if not path.exists())
            self.canvas.figure.savefig(unused, bbox_inches="tight")

    @classmethod
    def pyplot_show(cls, *, block: bool | None = None) -> None:
        from matplotlib import pyplot  # which imports this module

        for number in pyplot.get_fignums():
            pyplot.figure(number).show()
        pyplot.close("all")


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager
    is_saved = False

    def __init__(self, figure: Figure | None = None) -> None:
        # A style, or the code's own choice of font, drops the one that has Chinese.
        families = [*rcParams["font.family"], *rcParamsOrig["font.family"]]
        rcParams["font.family"] = list(dict.fromkeys(families))
        super().__init__(figure)

    def print_figure(self, filename: Any, *args: Any, **kwargs: Any) -> Any:
        result = super().print_figure(filename, *args, **kwargs)
        if isinstance(filename, str | Path) and Path(filename).resolve().is_relative_to(FOLDER):
            self.is_saved |= Path(filename).suffix.lower() in ("", ".png", ".jpg", ".jpeg")
        return result
