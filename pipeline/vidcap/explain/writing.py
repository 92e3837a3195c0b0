"""A caption's attention, after Figure 3 of MAM-RNN: as a page, or as a figure for a paper."""

import io
import warnings
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.colors import to_hex
from PIL import Image

from vidcap.explain.attention_figure import attention_figure
from vidcap.explain.attention_maps import REGION_COLOURS, region_maps
from vidcap.explain.explanation import Explanation
from vidcap.media.jobs import Pixels
from vidcap.report.pages import data_address, write_page
from vidcap.support.errors import VidcapError
from vidcap.support.files import replacing
from vidcap.systems.trace import Weights


def write_explanation(explanation: Explanation, path: Path) -> None:
    """In the format that the suffix names: .html, .png, .pdf or .svg."""
    kind = path.suffix.lower().removeprefix(".")
    if kind == "html":
        _write_page(explanation, path)
    else:
        _write_figure(explanation, path, kind)


def _write_page(explanation: Explanation, path: Path) -> None:
    trace, frames = explanation.trace, explanation.frames
    maps = [] if trace.regions is None else region_maps(frames.pixels, trace.regions)
    write_page(
        path,
        Path(__file__).parent / "templates/explain.html",
        explanation=explanation,
        stills=[_picture_address(frame, "jpeg") for frame in frames.pixels],
        maps=[_picture_address(picture, "png") for picture in maps],  # JPEG would shift the colours
        legend=[to_hex(REGION_COLOURS(share)) for share in np.linspace(0, 1, 17)],
        frame_weights=_rounded(trace.frames),
        stream_shares=_rounded(trace.streams),
    )


def _write_figure(explanation: Explanation, path: Path, kind: str) -> None:
    with (
        replacing(path) as temporary,
        warnings.catch_warnings(),
        rc_context({"text.parse_math": False}),  # a $ in a caption or a name is only a $
    ):
        warnings.filterwarnings("error", "Glyph .* missing")
        try:
            figure = attention_figure(explanation)
            figure.savefig(temporary, format=kind, dpi=150, bbox_inches="tight")
        except UserWarning:
            raise VidcapError(
                "matplotlib's font lacks this caption's script: write .html, or set "
                "font.family in a matplotlibrc file"
            ) from None


def _picture_address(pixels: Pixels, kind: str) -> str:
    Image.fromarray(pixels).save(content := io.BytesIO(), kind, quality=85)
    return data_address(content.getvalue(), kind)


def _rounded(weights: Weights | None) -> object:
    return None if weights is None else weights.round(4).tolist()
