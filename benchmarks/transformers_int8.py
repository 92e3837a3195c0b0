"""`vidcap extract` with vision transformers, as whole commands: int8 against floats."""

from collections.abc import Iterator

import torch

from benchmarks.common import Row, real_data
from benchmarks.whole_process import cosines, extract_seconds, stored_rows
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.running.int8.runner import graph_of
from vidcap.support.devices import number_type

CASES = [  # backbone, frames, clips of MSR-VTT-800
    ("hf:google/siglip2-base-patch16-224", 4, 50),
    ("hf:facebook/dinov2-small", 4, 100),
    ("hf:HuggingFaceTB/SmolVLM2-256M-Video-Instruct", 2, 16),
]


def rows(times: int) -> Iterator[Row]:
    """Calibration is done before, untimed, since it is done once."""
    videos = sorted((real_data() / "msrvtt_800/videos").iterdir())
    for backbone, frames, count in CASES:
        clips = videos[: count * times]
        graph_of(resolve(Feature(backbone=backbone, precision="int8")))
        in_float, exact = extract_seconds(backbone, frames, clips, "fp32"), stored_rows()
        in_int8 = extract_seconds(backbone, frames, clips, "int8")
        result = (
            f"{in_float / in_int8:.2f}x; least cosine {cosines(stored_rows(), exact).min():.4f}"
        )
        if number_type(torch.device("cpu"), "auto") == torch.bfloat16:
            result += f"; bfloat16 takes {extract_seconds(backbone, frames, clips, 'auto'):.1f} s"
        work = f"{backbone} in int8 at {frames} frames, {len(clips)} clips"
        yield Row(work, f"{in_float:.1f} s", f"{in_int8:.1f} s", result)
