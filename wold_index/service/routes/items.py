"""Get items, and page through them."""

from typing import Any

import numpy as np

from wold_index.errors import InvalidInputError
from wold_index.index.hits import json_value
from wold_index.index.listing import listed
from wold_index.index.where import select
from wold_index.service import requests, responses
from wold_index.service.checking import check_where
from wold_index.service.endpoint import Call, Route
from wold_index.storage.columns import BOX


def get_items(call: Call, given: requests.Listing) -> Any:
    """The items with these ids, or else a page of those that match."""
    snapshot, limits = call.index.snapshot, call.limits
    if given.id is not None:
        if others := given.model_fields_set - {"id"}:
            raise InvalidInputError(f"id names the items, so {min(others)} does not apply")
        limits.check("ids", len(given.id), "the number of ids")
        rows = page = snapshot.rows_of(given.id)
    else:
        limits.check("ids", given.limit, "limit")
        check_where(limits, given.where)
        rows = select(snapshot, given.where, given.within).rows()
        if given.shuffle is not None:
            np.random.default_rng(given.shuffle).shuffle(rows)
        page = rows[given.offset : given.offset + given.limit]
    return {"total": len(rows), "items": list(map(_item, listed(snapshot, page).to_pylist()))}


def _item(columns: dict[str, Any]) -> dict[str, Any]:
    known = {name: value for name, value in json_value(columns).items() if value is not None}
    item = {"id": known.pop("$id"), "source": known.pop("$source")}
    if BOX[0] in known:
        item["box"] = [known.pop(name) for name in BOX]
    return item | {
        "measures": {name[1:]: value for name, value in known.items() if name[0] == "$"},
        "metadata": {name: value for name, value in known.items() if name[0] != "$"},
    }


ROUTES = [Route("GET", "/items", get_items, responses.Items, "quick")]
