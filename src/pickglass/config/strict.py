"""The base of all settings, and messages that name what was mistyped."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from pickglass.errors import PickglassError, listing

Share = Annotated[float, Field(ge=0, le=1)]


def unknown(kind: str, name: str, known: list[str]) -> str:
    close = get_close_matches(name, known, n=1)
    advice = f"did you mean '{close[0]}'?" if close else f"choose from: {', '.join(known) or 'none yet'}"
    return f"unknown {kind} '{name}'; {advice}"


class Strict(BaseModel):
    """Frozen settings that refuse a key they do not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = list(cls.model_fields)
            if problems := [unknown("key", str(key), known) for key in given if key not in known]:
                raise ValueError(" Also ".join(problems))
        return given


@contextmanager
def naming_mistakes(source: str, *prefix: str) -> Iterator[None]:
    """Turn pydantic's errors into one message, with the place of each mistake in `source`."""
    try:
        yield
    except ValidationError as error:
        lines = []
        for mistake in error.errors():
            place = ".".join(str(part) for part in (*prefix, *mistake["loc"])) or "top level"
            cause = mistake["msg"].removeprefix("Value error, ")
            plain = mistake["type"] != "value_error" and not isinstance(mistake["input"], dict | bytes)
            lines.append(f"{place}: {cause}" + (f", not {mistake['input']!r:.60}" if plain else ""))
        raise PickglassError(f"{source} is not valid:{listing(lines)}") from None
