"""Describing a validation error in plain words, without repeating the input's values."""

from collections.abc import Iterable

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import ErrorDetails

_MAX_ERRORS = 5
_MAX_CHARACTERS = 1000
# By pydantic's type of error. The braces name entries of the error's context.
_SENTENCES = {
    error_type: sentence
    for error_types, sentence in {
        "missing": "this is required",
        "extra_forbidden": "there is no such field",
        "value_error assertion_error": "{error}",
        "enum literal_error": "choose {expected}",
        "string_type": "this must be text",
        "string_too_short": "this is too short",
        "string_too_long": "this is longer than {max_length} characters",
        "string_pattern_mismatch": "this is not written in the form that the manual gives",
        "too_short": "give at least {min_length}",
        "too_long": "give at most {max_length}",
        "greater_than": "this must be more than {gt:.12g}",
        "greater_than_equal": "this must be at least {ge:.12g}",
        "less_than": "this must be less than {lt:.12g}",
        "less_than_equal": "this must be at most {le:.12g}",
        "bool_type bool_parsing": "this must be true or false",
        "int_type int_parsing int_from_float": "this must be a whole number",
        "float_type float_parsing finite_number": "this must be a number",
        "list_type tuple_type": "this must be a list",
        "dict_type model_type model_attributes_type": "this must be a JSON object",
        "uuid_type uuid_parsing": "this must be a UUID",
        "json_invalid": "this is not valid JSON ({error})",
    }.items()
    for error_type in error_types.split()
}


def describe_errors(errors: Iterable[ErrorDetails]) -> str:
    """One line that names each wrong field, and says what is wrong with it."""
    lines = [": ".join(filter(None, (_field_path(each), explain(each)))) for each in errors]
    # The name of a misspelt field is the one part that comes from the input.
    return "".join(filter(str.isprintable, "; ".join(lines[:_MAX_ERRORS])[:_MAX_CHARACTERS]))


def explain(error: ErrorDetails) -> str:
    """What is wrong, without the name of the field."""
    if error["type"] == "string_too_short" and error["ctx"]["min_length"] == 1:
        return "this cannot be empty"
    if sentence := _SENTENCES.get(error["type"]):
        return sentence.format_map(error.get("ctx", {}))
    return error["msg"]


def explain_pattern(rule: str) -> WrapValidator:
    """Put this after a `pattern` in `Annotated`, so that a mismatch is refused with `rule`."""

    def validate(value: object, validate_inner: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate_inner(value)
        except ValidationError as error:
            if error.errors()[0]["type"] == "string_pattern_mismatch":
                raise ValueError(rule) from None
            raise

    return WrapValidator(validate)


def _field_path(error: ErrorDetails) -> str:
    """Such as `patient.id`, or `exams, item 1, end_seconds`. Items are counted from 1."""
    steps = (
        f", item {each + 1}," if isinstance(each, int) else f".{each}" for each in error["loc"]
    )
    return "".join(steps).replace(",.", ", ").strip("., ")
