"""The files of a user study: its key, and the answers that raters send back."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json, write_text

KEY_FILE = "key.json"
HUMAN = "HUMAN (a reference)"
CRITERIA = {
    "coherence": "Is the sentence logical and readable?",
    "relevance": "Does it name the important objects, actions and events?",
    "helpfulness": "Would it help a blind person to understand the clip?",
}

Group = Literal["rate", "guess"]

# What each group is asked about every caption, and the answers that it may give.
QUESTIONS: dict[Group, dict[str, range]] = {
    "rate": dict.fromkeys(CRITERIA, range(1, 6)),
    "guess": {"human": range(2)},
}


class Key(BaseModel):
    """Whose caption each item is. Raters must not see it."""

    study: str
    systems: list[str]
    items: dict[str, list[str]]  # systems that wrote the same caption share an item


class Ratings(BaseModel):
    """What a page saves."""

    study: str
    rater: str
    group: Group
    answers: dict[str, dict[str, Annotated[int, Field(strict=True)]]]  # by item, then question
    times: dict[str, dict[str, AwareDatetime]] = {}  # when each answer was given
    saved: AwareDatetime | None = None

    def timestamp(self, item: str, question: str) -> float:
        """An answer without a time counts as given when its file was saved."""
        time = self.times.get(item, {}).get(question, self.saved)
        return time.timestamp() if time else 0


def write_key(folder: Path, key: Key) -> None:
    """Git is told first, so that there is no moment at which it would add the key."""
    # Appending keeps any rules that the folder already has.
    with (folder / ".gitignore").open("a", encoding="utf-8") as rules:
        rules.write("\n" if rules.tell() else "")
        rules.write(f"# The key would unblind the user study.\n/{KEY_FILE}\n")
    write_text(folder / KEY_FILE, key.model_dump_json(indent=1))


def read_key(folder: Path) -> Key:
    try:
        return Key.model_validate(read_json(folder / KEY_FILE))
    except ValidationError:
        raise VidcapError(f"{folder / KEY_FILE} is not a study's key") from None


def read_ratings(path: Path, key: Key) -> Ratings:
    if path.is_file() and not path.stat().st_size:
        raise VidcapError(f"{path} is empty: ask its rater to save and send it again")
    try:
        ratings = Ratings.model_validate(read_json(path))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        cause = f" ({place}: {problem['msg']})" if place else ""
        raise VidcapError(f"{path} is not a file that a rating page saved{cause}") from None
    if ratings.study != key.study:
        raise VidcapError(f"{path} belongs to another study: name its folder with --study")
    allowed = QUESTIONS[ratings.group]
    for item, answers in ratings.answers.items():
        if item not in key.items:
            raise VidcapError(f"{path}: the study has no item {item!r}")
        for question, answer in answers.items():
            if answer not in allowed.get(question, ()):
                raise VidcapError(
                    f"{path}: the answer for item {item}, {question!r}: {answer}, "
                    "is not one that the page offers"
                )
    return ratings
