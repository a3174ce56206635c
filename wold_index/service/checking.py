"""Hold a call's query and options to the limits."""

from typing import Any

from pydantic_core import to_json

from wold_index.errors import InvalidInputError
from wold_index.index.queries import query_reading
from wold_index.ranking.options import DEFAULT_CANDIDATES
from wold_index.service.endpoint import Call
from wold_index.service.limits import Limits
from wold_index.service.requests import OneQuery, Search
from wold_index.service.uploads import Upload, read_uploads

_OPTIONS = tuple(Search.model_fields)


def search_options(
    call: Call, given: Search, *, examples: int = 1, batch: int = 1
) -> dict[str, Any]:
    limits = call.limits
    limits.check("k", given.k, "k")
    limits.check("examples", examples, "the number of examples")
    limits.check("batch", batch, "the number of queries")
    limits.check("hits", given.k * batch, "k × the number of queries")
    check_scales(limits, given.scales)
    check_where(limits, given.where)
    views = examples * len(given.scales or [1])
    if given.candidates == "all":
        what, count = "candidates='all'", call.index.count(given.where, within=given.within)
    else:
        what, count = "candidates", max(given.k, given.candidates or DEFAULT_CANDIDATES)
    limits.check("candidates", count * views, what + " × examples × scales" * (views > 1))
    return {name: getattr(given, name) for name in _OPTIONS}


def check_scales(limits: Limits, scales: list[float] | None) -> None:
    limits.check("scales", len(scales or ()), "the number of scales")


def check_where(limits: Limits, where: dict[str, Any] | None) -> None:
    if where is None:
        return
    operands = [
        operand
        for tests in where.values()
        for operand in (tests.values() if isinstance(tests, dict) else [tests])
    ]
    limits.check("conditions", len(operands), "the number of conditions in where")
    values = sum(len(operand) if isinstance(operand, list) else 1 for operand in operands)
    limits.check("where_values", values, "the number of values in where")


def check_metadata(limits: Limits, metadata: Any) -> None:
    """Every tile of a source, and every hit, repeats its metadata."""
    for row in metadata if isinstance(metadata, list) else [metadata]:
        limits.check("metadata_bytes", len(to_json(row)), "the size of one item's metadata")


def query_images(call: Call) -> list[Upload]:
    return read_uploads(call.files, query_reading(call.index.snapshot), call.limits)


def one_image(call: Call) -> bytes:
    if len(call.files) > 1:
        raise InvalidInputError(f"this route takes one image, not {len(call.files)}")
    return query_images(call)[0].content


def one_query(call: Call, given: OneQuery) -> bytes | None:
    """The image, or None if the query is a stored item."""
    if (given.id is None) != bool(call.files):
        raise InvalidInputError("the query must be either an image or an id")
    if given.id is not None and given.box is not None:
        raise InvalidInputError("box crops an image, not a stored item")
    return one_image(call) if call.files else None
