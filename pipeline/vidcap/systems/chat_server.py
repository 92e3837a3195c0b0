"""Requests in OpenAI's protocol. They go to one address, with no key but the one that was named."""

import json
import os
import random
import textwrap
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from vidcap.catalog.settings import ServedSettings
from vidcap.support.errors import VidcapError

try:
    import openai
except ImportError:
    raise VidcapError("a server needs an extra: pip install 'vidcap[openai]'") from None

_WAITS = (0.5, 1, 2, 4, 8, 16, 32)  # seconds before each retry, unless the server names them
_LONGEST_WAIT = 300
_SECONDS_TO_CONNECT = 10
_SHORTEST_SECRET = 8  # a shorter key, such as "none", may be a word of a caption
_ADVICE = {404: ". Check checkpoint, and the address, which usually ends in /v1"}


class Message(msgspec.Struct, frozen=True):
    content: str | None = None
    refusal: str | None = None


class Choice(msgspec.Struct):
    message: Message = Message()
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[Choice]


class Rejected(VidcapError):
    """The server objects to what a request holds."""

    def __init__(self, address: str, cause: str) -> None:
        super().__init__(f"{address} rejects the request: {cause}")
        self.cause = cause


class _Client(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """The library's own include an organization, a project and more from the environment."""
        return {"Accept": "application/json", "Content-Type": "application/json"}


class ChatServer:
    def __init__(self, settings: ServedSettings) -> None:
        if not settings.server:
            raise VidcapError(
                f"{settings.checkpoint} runs on a server, and a model folder holds no address: "
                "give it again, with --server URL"
            )
        self._address, self._key_env = settings.server, settings.key_env
        self._key = _key_in(settings.key_env) if settings.key_env else ""
        self._headers = {"Authorization": f"Bearer {self._key}" if self._key else openai.Omit()}
        self._timeout, self._has_answered = settings.timeout, False
        self._client = _Client(
            base_url=settings.server,
            api_key="unused",  # else it reads OPENAI_API_KEY
            max_retries=0,  # its retries would also wait for a server that is down or hung
            timeout=openai.Timeout(settings.timeout, connect=_SECONDS_TO_CONNECT),
            http_client=openai.DefaultHttpxClient(trust_env=False, follow_redirects=False),
        )

    def models(self) -> list[str]:
        """The names that it lists. Not every server has a list."""
        try:
            body = self._client.get("/models", cast_to=bytes, options={"headers": self._headers})
        except openai.APIError as error:
            if isinstance(error, openai.APIStatusError) and error.status_code >= 404:
                return []
            raise self._explained(error) from None
        with suppress(ValueError, LookupError, TypeError):
            return [self._without_key(str(model["id"])) for model in json.loads(body)["data"]]
        return []

    def complete(self, request: Mapping[str, Any]) -> Choice:
        body = self._post(request)
        if len(self._key) >= _SHORTEST_SECRET:
            body = self._without_key(body)
        try:
            return next(iter(msgspec.json.decode(body, type=_Completion).choices), Choice())
        except msgspec.DecodeError:
            raise VidcapError(
                f"{self._address} gave no chat completion, but: {self._quoted(body)}"
            ) from None

    def _post(self, request: Mapping[str, Any]) -> str:
        waits = iter(_WAITS)
        while True:
            try:
                body = self._client.post(
                    "/chat/completions",
                    body=request,
                    cast_to=bytes,
                    options={"headers": self._headers},
                )
            except openai.APIError as error:
                wait = self._seconds_to_retry(error, next(waits, None))
                if wait is None or wait > _LONGEST_WAIT:
                    raise self._explained(error) from None
                time.sleep(wait * random.uniform(1, 1.25))  # so that requests do not return at once
            else:
                self._has_answered = True
                return body.decode(errors="replace")

    def _seconds_to_retry(self, error: openai.APIError, usual: float | None) -> float | None:
        """None where another try would not help."""
        if usual is None or isinstance(error, openai.APITimeoutError):
            return None
        if not isinstance(error, openai.APIStatusError):
            # A server that works may close an idle connection just as it is used.
            return usual if self._has_answered and usual in _WAITS[:2] else None
        if error.status_code != 429 and error.status_code < 500:
            return None
        stated = error.response.headers.get("Retry-After", "")
        with suppress(ValueError):
            return max(0.0, float(stated))
        with suppress(ValueError):
            return max(0.0, parsedate_to_datetime(stated).timestamp() - time.time())
        return usual

    def _explained(self, error: openai.APIError) -> VidcapError:
        address = self._address
        if isinstance(error, openai.APITimeoutError):
            return VidcapError(
                f"{address} did not answer in time. If it is up but slow, lower concurrency, or "
                f"raise timeout from {self._timeout:g} seconds"
            )
        if not isinstance(error, openai.APIStatusError):
            return VidcapError(f"{address} cannot be reached: {self._quoted(error.__cause__)}")
        status = error.status_code
        if status in (401, 403):  # what it says may quote a part of the key
            return VidcapError(
                f"{address} refuses the key in {self._key_env} ({status})"
                if self._key_env
                else f"{address} wants a key ({status}): name its variable in key_env or --key-env"
            )
        if status < 400:
            target = self._quoted(error.response.headers.get("Location"))
            return VidcapError(f"{address} redirects to {target}, and vidcap follows no redirect")
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        if status in (400, 413, 422):
            return Rejected(address, self._quoted(said or status))
        return VidcapError(
            f"{address} answered {status}: {self._quoted(said)}{_ADVICE.get(status, '')}"
        )

    def _quoted(self, said: object) -> str:
        return textwrap.shorten(self._without_key(str(said)), 400)

    def _without_key(self, text: str) -> str:
        """Some writers of JSON put a backslash before a slash."""
        spellings = (self._key, self._key.replace("/", r"\/")) if self._key else ()
        for spelling in spellings:
            text = text.replace(spelling, "[key]")
        return text


def _key_in(variable: str) -> str:
    if variable not in os.environ and variable in os.environ.values():
        raise VidcapError("key_env and --key-env take a variable's name, not its value")
    key = os.environ.get(variable, "").strip()
    if not key:
        raise VidcapError(f"the variable {variable}, which should hold the key, is unset or empty")
    if not (key.isascii() and key.isprintable()):
        raise VidcapError(f"the key in {variable} must be one line of ASCII")
    return key
