from pathlib import Path

import pytest

from vidcap.support import memo
from vidcap.support.memo import Memo


def recalled(fact, stamp="", version=""):
    with Memo("facts", int, version) as facts:
        return facts.get("key", lambda: fact, stamp)


def test_a_fact_holds_until_its_stamp_or_the_version_changes():
    assert [recalled(1), recalled(2), recalled(3, "new"), recalled(4, "new", "2")] == [1, 1, 3, 4]


@pytest.mark.parametrize("content", [b"", b"\xff", b'{"key": ["", "a word"]}', b"[]"])
def test_a_damaged_memo_costs_only_time(content):
    recalled(1)
    Path(".vidcap/facts.json").write_bytes(content)
    assert [recalled(2), recalled(3)] == [2, 2]


def test_a_memo_that_cannot_be_written_costs_only_time():
    Path(".vidcap").touch()
    assert [recalled(1), recalled(2)] == [1, 2]


def test_a_long_run_saves_as_it_goes(monkeypatch):
    monkeypatch.setattr(memo, "_SECONDS_BETWEEN_SAVES", -1)
    Memo("facts", int).remember("key", 1)
    assert recalled(2) == 1
