"""What the parts of a saved description have in common."""

from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Record(BaseModel):
    """Immutable, and strict about keys so that a misspelt one is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def first_fault(error: ValidationError) -> str:
    """One line for the first fault, such as `layers[0].bias[1]: input should be a valid integer, not 0.5`."""
    fault: Any = error.errors(include_url=False)[0]
    place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in fault["loc"]).lstrip(".")
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "this key is missing"
    elif fault["type"] == "extra_forbidden":
        cause = "no such key"
    else:
        cause = fault["msg"][0].lower() + fault["msg"][1:].replace("valid tuple", "list")
        cause += f", not {fault['input']!r:.40}"
    return f"{place}: {cause}" if place else cause
