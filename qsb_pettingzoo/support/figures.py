"""The look of every chart, and how one is saved."""

import io
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qsb_pettingzoo.support.checks import BadValueError, require_extra
from qsb_pettingzoo.support.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = "png", "pdf", "svg"


def new_figure(width: float = 7.0, height: float = 4.2) -> "Figure":
    """A figure, in inches, that needs no display and leaves pyplot's state alone."""
    require_extra("plot", "matplotlib")
    from matplotlib.figure import Figure

    figure = Figure((width, height), dpi=130, layout="constrained")
    vars(figure)["_repr_png_"] = partial(as_png, figure)  # Notebooks call this to show it.
    return figure


def save_figure(figure: "Figure", path: Path) -> None:
    """Save in the format that the name's ending asks for: PNG, PDF or SVG."""
    import matplotlib

    if (ending := path.suffix[1:].lower()) not in FORMATS:
        raise BadValueError(f"a chart's name must end in .png, .pdf or .svg, got {path}")
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    # Journals refuse the Type 3 fonts that a PDF would get by default.
    with replacing(path) as stream, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(stream, format=ending)


def save_for_print(figure: "Figure", folder: Path, stem: str) -> None:
    """Save in every format."""
    import matplotlib

    for ending in FORMATS:
        save_figure(figure, folder / f"{stem}.{ending}")
        # The first save has done the slow layout. With any engine, even "none", each draws twice.
        with matplotlib.rc_context({"figure.autolayout": False}):
            figure.set_layout_engine(None)


def as_png(figure: "Figure") -> bytes:
    """The picture, as a notebook asks for it."""
    stream = io.BytesIO()
    figure.savefig(stream, format="png")
    return stream.getvalue()
