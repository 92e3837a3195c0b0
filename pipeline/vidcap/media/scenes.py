"""Where a video cuts from one shot to the next, by PySceneDetect's adaptive detector."""

from collections.abc import Iterable

import numpy as np

from vidcap.media.gathering import NumberedFrames
from vidcap.media.jobs import Seconds

_WIDTH = 256  # PySceneDetect too looks at frames of about this size
_SHORTEST_SCENE = 1.0  # seconds


def cut_times(frames: NumberedFrames, seconds: Seconds) -> Seconds:
    """The cuts among the frames' `seconds`. The detector counts frames, so any rate will do."""
    import cv2
    from scenedetect import AdaptiveDetector, FrameTimecode

    cv2.setNumThreads(0)
    detector, cuts = AdaptiveDetector(min_scene_len=1), []
    for number, convert in frames:
        rgb = convert()
        scale = min(1.0, _WIDTH / rgb.shape[1])
        small = cv2.resize(rgb, (round(rgb.shape[1] * scale), max(1, round(rgb.shape[0] * scale))))
        bgr = cv2.cvtColor(small, cv2.COLOR_RGB2BGR)
        cuts += [cut.frame_num for cut in detector.process_frame(FrameTimecode(number, 25.0), bgr)]
    times = (seconds[cut] for cut in cuts if cut < len(seconds))
    return _spaced(time for time in times if seconds[-1] - time >= _SHORTEST_SCENE)


def _spaced(times: Iterable[float]) -> Seconds:
    kept = [0.0]
    for time in times:
        if time - kept[-1] >= _SHORTEST_SCENE:
            kept.append(time)
    return np.array(kept[1:])
