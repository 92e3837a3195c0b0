"""The settings that say how a file of captions is read. Whatever is stated is never inferred."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from vidcap.support.strict import Strict, Texts

Role = Literal["video", "caption", "split", "start", "end", "duration", "span", "category"]


class ReadParams(Strict):
    encoding: str = "utf-8-sig"
    columns: dict[Role, Annotated[Texts, Field(min_length=1)]] = {}  # their headers
    spans: bool = True  # whether times name a span of the file
    time_unit: Literal["s", "ms", "min", "frames"] | None = None
    frame_rate: PositiveFloat | None = None  # of folders of frames, and of times in frames
    lists: Literal["captions", "tokens"] | None = None  # what a list of words holds
    answers_only: bool | None = None  # whether a chat's prompt, reasoning and markers are cut off

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError as error:
            raise ValueError(str(error)) from None
        return name

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.time_unit == "frames" and not self.frame_rate:
            raise ValueError("time_unit: frames needs a frame_rate")
        for role, headers in self.columns.items():
            if len(headers) > 1 and role != "caption":
                raise ValueError(f"columns: the {role} is in one column")
        return self
