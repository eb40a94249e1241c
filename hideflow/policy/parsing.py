"""Settings from plain values, with mistakes explained in the policy's own terms."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from hideflow.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def parse(model_class: type[Model], settings: Mapping[str, Any]) -> Model:
    try:
        return model_class.model_validate(settings)
    except ValidationError as error:
        errors = error.errors()
    # A misspelt key also makes the right one missing, so it is the cause to report.
    errors = [e for e in errors if e["type"] == "extra_forbidden"] or errors
    problems: dict[str, list[str]] = {}
    for details in errors:
        key, problem = _explain(model_class, details)
        if problem not in problems.setdefault(key, []):
            problems[key].append(problem)
    lines = [f"{key}{': ' * bool(key)}{', or '.join(found)}" for key, found in problems.items()]
    raise InputError(f"Fix the policy: {'; '.join(lines)}.")


def nearest(word: str, known: Iterable[str]) -> str | None:
    by_folded = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def _explain(model_class: type[BaseModel], details: ErrorDetails) -> tuple[str, str]:
    """The dotted key, without the names that pydantic gives to a union's members, and the fault."""
    keys: list[str] = []
    known: list[str] = []
    inside: Any = model_class
    for part in map(str, details["loc"]):
        if isinstance(inside, UnionType):  # an optional section
            inside = get_args(inside)[0]
        if get_origin(inside) is dict:
            inside = get_args(inside)[1]
        elif (
            get_origin(inside) is list
            and part.isdecimal()
            and hasattr(get_args(inside)[0], "model_fields")
        ):
            inside, part = get_args(inside)[0], str(int(part) + 1)
        elif fields := getattr(inside, "model_fields", None):
            known = list(fields)
            inside = fields[part].annotation if part in fields else None
        else:
            break
        keys.append(part)
    match details["type"]:
        case "extra_forbidden" if _is_top_level(model_class, keys, details):
            problem = "move this key to the top of the file, above the first [section]"
        case "extra_forbidden" if suggestion := nearest(keys[-1], known):
            problem = f"unknown key (did you mean {suggestion!r}?)"
        case "extra_forbidden":
            problem = f"unknown key (the keys here are {', '.join(known)})"
        case "missing":
            problem = "this key is required, so add it"
        case "date_from_datetime_parsing":
            problem = "write it as year-month-day, such as 2030-12-31"
        case "less_than_equal" if details["ctx"]["le"] == 1:
            problem = "should be less than or equal to 1 (write 5% as 0.05)"
        case "model_type":
            problem = f"should be a section, written [{'.'.join(keys)}]"
        case _:
            problem = details["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return ".".join(keys), problem


def _is_top_level(model_class: type[BaseModel], keys: list[str], details: ErrorDetails) -> bool:
    """A line added at the end of a file falls into its last section."""
    return keys[-1] in model_class.model_fields and not isinstance(details["input"], dict)
