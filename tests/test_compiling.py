import sys

from support.lab import run


def test_compiled_loops_work_where_numba_can_keep_nothing():
    """As in a read-only container: the one place that numba may try is a notebook's."""
    program = (
        "import vidcap\nprint(vidcap.score({'a': 'a dog runs'}, {'a': ['a dog runs']})['METEOR'])"
    )
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert run(".", sys.executable, "-c", program, env=nowhere).out == "1.0\n"
