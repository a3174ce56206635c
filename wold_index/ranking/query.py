"""A query: one or several examples, each seen in one or several views."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wold_index.descriptors import Descriptors
from wold_index.features.describe import describe_regions
from wold_index.features.recipe import Recipe
from wold_index.images.picture import Picture
from wold_index.models.fitted import Models
from wold_index.ranking.options import RankOptions
from wold_index.ranking.records import derive_records


@dataclass(frozen=True)
class Query:
    """The records of each example's views."""

    examples: list[np.ndarray]


def query_from_pictures(
    pictures: Sequence[Sequence[Picture]], models: Models, recipe: Recipe, options: RankOptions
) -> Query:
    """Each example is a list of alternative views, of which a candidate's nearest counts."""
    examples = []
    for views in pictures:
        parts = [
            describe_regions(v.grey[None], recipe, None if v.rgb is None else v.rgb[None])
            for v in views
        ]
        examples.append(derive_records(Descriptors.concatenate(parts), models, recipe))
    return Query(examples)


def query_from_descriptors(
    descriptors: Descriptors, models: Models, recipe: Recipe, options: RankOptions
) -> Query:
    """One example a row. The descriptors may hold `gamma` alone."""
    return query_from_records(derive_records(descriptors, models, recipe))


def query_from_records(records: np.ndarray) -> Query:
    """One example a stored record, not to be turned."""
    return Query([records[i : i + 1] for i in range(len(records))])
