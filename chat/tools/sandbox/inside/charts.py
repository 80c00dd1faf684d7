"""matplotlib's backend in the sandbox, where showing a figure saves it."""

from itertools import count
from pathlib import Path
from typing import Any, ClassVar

from matplotlib import rcParams, rcParamsOrig
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

FOLDER = Path("/mnt/data")


class FigureManager(FigureManagerBase):
    def show(self) -> None:
        canvas = self.canvas
        if not isinstance(canvas, FigureCanvas) or canvas.is_blank:
            return
        FigureCanvas.last_shown = canvas
        if not canvas.is_saved:
            paths = (FOLDER / f"figure-{number}.png" for number in count(1))
            unused = next(path for path in paths if not path.exists())
            canvas.figure.savefig(unused, bbox_inches="tight")
            canvas.shown_as = unused

    @classmethod
    def pyplot_show(cls, *, block: bool | None = None) -> None:
        from matplotlib import pyplot  # which imports this module

        for number in pyplot.get_fignums():
            pyplot.figure(number).show()
        pyplot.close("all")


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager
    last_shown: ClassVar["FigureCanvas | None"] = None
    is_saved = False
    shown_as: Path | None = None

    def __init__(self, figure: Figure | None = None) -> None:
        # A style, or the code's own choice of font, drops the one that has Chinese.
        families = [*rcParams["font.family"], *rcParamsOrig["font.family"]]
        rcParams["font.family"] = list(dict.fromkeys(families))
        super().__init__(figure)

    @property
    def is_blank(self) -> bool:
        return self.figure.get_children() == [self.figure.patch]

    def print_figure(self, filename: Any, *args: Any, **kwargs: Any) -> Any:
        if self.is_blank and self.last_shown and self.last_shown is not self:
            # Models write plt.savefig() after plt.show(), which has closed the figure they mean.
            return self.last_shown.print_figure(filename, *args, **kwargs)
        result = super().print_figure(filename, *args, **kwargs)
        if isinstance(filename, str | Path):
            self._note_saved(Path(filename).resolve())
        return result

    def _note_saved(self, path: Path) -> None:
        """A picture under the code's own name takes the place of the one that showing made."""
        if path.is_relative_to(FOLDER) and path.suffix.lower() in ("", ".png", ".jpg", ".jpeg"):
            if self.shown_as and self.shown_as.with_suffix("") != path.with_suffix(""):
                self.shown_as.unlink(missing_ok=True)
            self.is_saved, self.shown_as = True, None
