"""One look for every figure, in a notebook or a web page: each colour keeps one meaning."""

from base64 import b64encode
from collections.abc import Callable
from html import escape
from io import BytesIO

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

# Okabe and Ito's colour-blind safe palette.
BASELINE = "#0072B2"  # undisturbed behaviour; the pre window; a DTAG; less than usual
EXPOSURE = "#D55E00"  # sonar; the post window; what was observed; more than usual
ESTIMATE = "#009E73"  # our estimate, posterior or calibrated result
PUBLISHED = "#CC79A7"  # a paper's figure or convention
ALTERNATIVE = "#E69F00"  # whatever is being compared; a satellite tag
TRUTH = "#222222"  # a simulation's known answer; the depth trace
MUTED = "#999999"  # priors, guide lines, untestable cells
LESS_TO_MORE = LinearSegmentedColormap.from_list("less_to_more", [BASELINE, "white", EXPOSURE])
ORDERED = "viridis"  # for an ordered quantity, such as the number of whales


def use_style() -> None:
    """Apply the book's style to every later figure."""
    sns.set_theme(
        style="ticks",
        palette=[BASELINE, EXPOSURE, ESTIMATE, PUBLISHED, ALTERNATIVE, TRUTH],
        font="DejaVu Sans",
        font_scale=0.9,
        rc={
            "figure.figsize": (7, 3.4),
            "figure.dpi": 110,
            "figure.constrained_layout.use": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
        },
    )


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    return ax if ax is not None else plt.subplots(figsize=size)[1]


def as_html(draw: Callable[..., object], alt: str, height: float = 5.4, width: float = 7) -> str:
    """An <img> holding what `draw(ax=...)` draws. It bypasses pyplot, so nothing else is shown."""
    figure, png = Figure(figsize=(width, height), layout="constrained"), BytesIO()
    draw(ax=figure.subplots())
    figure.savefig(png, format="png", dpi=700 / width)
    return image_tag(png.getvalue(), alt)


def image_tag(png: bytes, alt: str) -> str:
    source = f"data:image/png;base64,{b64encode(png).decode()}"
    return f'<img alt="{escape(alt)}" src="{source}" style="max-width:100%">'
