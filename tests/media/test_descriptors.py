from pathlib import Path

import librosa
import numpy as np
import pytest

from support.videos import write_video
from vidcap.catalog.preprocess import View
from vidcap.media import pool, sound
from vidcap.media.jobs import FlowRequest, Job, MfccRequest
from vidcap.media.pool import decode_one
from vidcap.media.probe import probe
from vidcap.media.sound import mfcc, with_deltas
from vidcap.media.waves import aligned_wave


@pytest.mark.parametrize(("seed", "direction"), [(0, 6), (1, 2), (2, 4), (3, 0)])
def test_flow_points_where_the_picture_moves(seed, direction):
    """Bins go clockwise from the right. The clips move 2 of 48 pixels, 8 times a second."""
    view = View((48, 48), 48)
    requests = tuple(FlowRequest((3,), view, window=2, grid=grid) for grid in (None, 7))
    pooled, grid = decode_one(Job(write_video(Path("a.mp4"), seed), requests))
    assert (pooled.values.shape, grid.values.shape) == ((3, 120), (3, 7, 7, 24))
    assert (pooled.values[:, :8].argmax(1) == direction).all()
    assert pooled.values[:, direction] ** 2 == pytest.approx(1 / 3, rel=0.3)


def librosas_cepstra(wave):
    power = librosa.feature.melspectrogram(
        y=wave, sr=16_000, n_fft=400, hop_length=160, n_mels=26, center=False, htk=True
    )
    still = librosa.feature.mfcc(S=librosa.power_to_db(power, top_db=None), n_mfcc=13, lifter=22)
    deltas = [librosa.feature.delta(still, width=5, order=n, mode="nearest") for n in (1, 2)]
    return np.concatenate([still, *deltas]).T


@pytest.mark.parametrize("samples", [400, 559, 560, 1000, 16_000])
def test_cepstra_and_deltas_equal_librosas(samples):
    wave = np.random.default_rng(0).normal(0, 0.1, samples).astype(np.float32)
    wave[4000:8000] = 0
    np.testing.assert_allclose(with_deltas(mfcc(wave)), librosas_cepstra(wave), atol=1e-3)


def test_cepstra_and_deltas_keep_their_values():
    """Cached features depend on these. They were computed from the definitions, without librosa."""
    samples = np.arange(1600)
    seconds, sawtooth = samples / 16_000, samples % 37 / 37 - 0.5
    wave = 0.3 * np.sin(2 * np.pi * (200 + 30_000 * seconds) * seconds) + 0.2 * sawtooth
    second_step = [
        -277.135, 11.698, -306.698, -204.682, 38.253, -6.96, -223.613,
        -189.007, -13.027, 50.152, 116.261, 264.765, 305.481,
        -18.677, -61.244, -29.013, 92.553, 32.45, -80.879, -23.435,
        3.047, -14.643, 23.572, 30.385, 39.615, 80.209,
        2.89, 3.282, 39.093, 41.995, -83.176, -48.013, 99.497,
        14.689, -51.144, 26.984, -4.602, -57.555, -34.974,
    ]  # fmt: skip
    assert with_deltas(mfcc(wave.astype(np.float32)))[1] == pytest.approx(second_step, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "value"),
    [("NUMBA_CACHE_DIR", "numba"), ("NUMBA_CACHE_LOCATOR_CLASSES", "IPythonCacheLocator")],
    ids=["an empty cache", "no place for a cache"],
)
def test_mfcc_compiles_nothing_and_needs_no_cache(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    (pooled,) = decode_one(Job(write_video(Path("a.mp4"), tone=440), (MfccRequest((3,)),)))
    assert pooled.values.shape == (3, 78)
    assert not list(Path(pool._NO_NUMBA["NUMBA_CACHE_DIR"]).rglob("*.nbi"))


def test_mfcc_in_blocks_equals_librosa_on_the_whole(monkeypatch):
    path = write_video(Path("a.mp4"), frames=24, tone=440)
    monkeypatch.setattr(sound, "_BLOCK", 7001)
    timeline = probe(path).timeline
    samples = np.concatenate(list(aligned_wave(path, timeline)))
    wave = librosa.effects.preemphasis(samples, coef=0.97, zi=0)
    cepstra = sound.Cepstra()
    for piece in np.array_split(samples, 13):
        cepstra.add(piece)
    steps = cepstra.steps()
    assert np.allclose(steps, librosas_cepstra(wave), atol=0.5)
    (pooled,) = decode_one(Job(path, (MfccRequest((25,)),)))
    assert pooled.values.shape == (25, 78)
    assert np.allclose(pooled.values[0, :39], steps[: len(steps) // 25].mean(0))


@pytest.mark.parametrize("tone", [None, 0])
def test_no_sound_track_and_a_silent_one_give_no_rows(tone):
    (pooled,) = decode_one(Job(write_video(Path("a.mp4"), tone=tone), (MfccRequest((25,)),)))
    assert pooled.values.shape == (0, 78)
