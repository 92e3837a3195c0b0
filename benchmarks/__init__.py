"""Benchmarks and experiments. README.md here says where their figures are."""

import vidcap  # noqa: F401 - its settings for torch must come before any module imports torch
