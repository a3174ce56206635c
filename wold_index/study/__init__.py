"""Evaluation on a user's own images, index or vectors. docs/studies.md is the manual."""

from wold_index.study.filtering import filtering_study
from wold_index.study.fit import fit_study
from wold_index.study.result import Study
from wold_index.study.retrieval import retrieval_study
from wold_index.study.tradeoff import tradeoff_study

__all__ = ["Study", "filtering_study", "fit_study", "retrieval_study", "tradeoff_study"]
