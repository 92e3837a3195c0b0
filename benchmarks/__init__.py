"""Benchmarks and experiments. docs/performance.md and docs/results.md hold their figures."""

import vidcap  # noqa: F401 - its settings for torch must come before any module imports torch
