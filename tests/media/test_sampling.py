import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vidcap.media.jobs import FrameRequest
from vidcap.media.sampling import Selection, evenly_spaced_frames

gaps = st.lists(st.floats(0.01, 2), min_size=1, max_size=200)


@given(st.integers(1, 3000), st.integers(1, 200), st.sampled_from([1, 12.5, 30000 / 1001]))
def test_constant_rate_gives_the_centres_of_equal_parts(total, count, rate):
    chosen = evenly_spaced_frames(np.arange(total) / rate, total / rate, count, None).tolist()
    centres = [(2 * part + 1) * total // (2 * count) for part in range(count)]
    assert chosen == (centres if total > count else list(range(total)))
    assert len(set(chosen)) == len(chosen)


@given(gaps, st.integers(1, 40))
def test_variable_rate_gives_the_frame_on_screen(gaps, count):
    edges = np.cumsum([0, *gaps])
    chosen = evenly_spaced_frames(edges[:-1], edges[-1], count, None)
    assert len(chosen) == min(count, len(gaps))
    if len(gaps) > count:
        times = (np.arange(count) + 0.5) * edges[-1] / count
        assert (edges[chosen] <= times + 1e-5).all() and (times < edges[chosen + 1]).all()


@given(gaps, st.floats(0, 0.9), st.floats(0.01, 0.1))
def test_a_span_takes_only_frames_that_show_in_it(gaps, start, length):
    edges = np.cumsum([0, *gaps])
    span = (start * edges[-1], (start + length) * edges[-1])
    chosen = evenly_spaced_frames(edges[:-1], edges[-1], 5, span)
    assert 1 <= len(chosen) <= 5
    assert (edges[chosen] < span[1] + 1e-5).all() and (edges[chosen + 1] > span[0]).all()


@given(st.integers(1, 300), st.integers(1, 40), st.integers(1, 16), st.integers(1, 6))
def test_windows_fit_the_clip_and_hold_each_frame_once(total, count, window, stride):
    chosen = Selection(
        FrameRequest((count, 3), None, window, stride), np.arange(total) / 10, total / 10
    )
    assert len(set(chosen.frames)) == len(chosen.frames) and chosen.frames.max() < total
    for sample in chosen.samples:
        windows = chosen.frames[chosen.windows[sample.window_numbers]]
        assert windows.shape == (len(sample.indices), window)
        if total > (window - 1) * stride:
            assert (np.diff(windows) == stride).all()
            assert (windows[:, 0] <= sample.indices).all() and (
                sample.indices <= windows[:, -1]
            ).all()
