"""How well predicted points agree with labelled ones. Shares are in per cent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

from mscanet.data.sample import Points

_SIZES = (0, 1, 50, 200, 500, 1000)
_NEIGHBOURS = 3
_LONE_HEAD_SPACING_PX = 64.0
_DELTAS = np.arange(1, 11) / 20


@dataclass(frozen=True, eq=False)
class Outcome:
    """One picture's labelled and predicted points, with the latter's confidences if known."""

    name: str
    labelled_px: Points
    predicted_px: Points
    confidences: NDArray[np.float32] | None = None

    @property
    def error(self) -> int:
        return len(self.predicted_px) - len(self.labelled_px)


class Localisation(BaseModel):
    """Of the largest one-to-one matching within a radius, over all pictures."""

    precision: float
    recall: float
    f1: float


class NormalisedAp(BaseModel):
    """nAP (Song et al., 2021): at δ = 0.25, at 0.5, and its mean for 0.05, 0.1, ... 0.5."""

    at_25: float
    at_50: float
    mean: float


class SizeBand(BaseModel):
    """The pictures of one crowd size. A negative bias is an undercount."""

    people: str
    pictures: int
    mae: float
    bias: float
    bias_percent: float | None


class Scores(BaseModel):
    """`nap` is null for predictions without confidences, which cannot be ranked."""

    pictures: int
    mean_labelled: float
    mean_count: float
    mae: float
    rmse: float
    at_4px: Localisation
    at_8px: Localisation
    nap: NormalisedAp | None
    by_size: list[SizeBand]


def score(outcomes: Sequence[Outcome]) -> Scores:
    """All the figures for a set of pictures."""
    labelled = np.array([len(outcome.labelled_px) for outcome in outcomes])
    errors = np.array([outcome.error for outcome in outcomes])
    return Scores(
        pictures=len(outcomes),
        mean_labelled=labelled.mean(),
        mean_count=(labelled + errors).mean(),
        mae=np.abs(errors).mean(),
        rmse=np.sqrt(np.square(errors).mean()),
        at_4px=_localisation(outcomes, 4),
        at_8px=_localisation(outcomes, 8),
        nap=_normalised_ap(outcomes),
        by_size=_by_size(labelled, errors),
    )


def count_matches(predicted_px: Points, labelled_px: Points, radius_px: float) -> int:
    """The size of the largest one-to-one matching of points at most `radius_px` apart."""
    near = KDTree(predicted_px).sparse_distance_matrix(
        KDTree(labelled_px), radius_px, output_type="ndarray"
    )
    if not len(near):
        return 0
    pairs = csr_array((np.ones(len(near)), (near["i"], near["j"])))
    return int((maximum_bipartite_matching(pairs) >= 0).sum())


def _localisation(outcomes: Sequence[Outcome], radius_px: float) -> Localisation:
    hits = 100 * sum(count_matches(o.predicted_px, o.labelled_px, radius_px) for o in outcomes)
    predicted = sum(len(outcome.predicted_px) for outcome in outcomes)
    labelled = sum(len(outcome.labelled_px) for outcome in outcomes)
    return Localisation(
        precision=hits / max(predicted, 1),
        recall=hits / max(labelled, 1),
        f1=2 * hits / max(predicted + labelled, 1),
    )


def _normalised_ap(outcomes: Sequence[Outcome]) -> NormalisedAp | None:
    labelled = sum(len(outcome.labelled_px) for outcome in outcomes)
    confidences = [outcome.confidences for outcome in outcomes if outcome.confidences is not None]
    if not labelled or len(confidences) < len(outcomes):
        return None
    ranked = np.concatenate(confidences)
    order = np.argsort(-ranked, kind="stable")
    hits = np.concatenate(list(map(_ranked_hits, outcomes, confidences)), axis=1)[:, order]
    # Equal confidences have no order, so each run of them is one point of the curve.
    ends = np.flatnonzero(np.diff(ranked[order], append=-np.inf))
    found = hits.cumsum(axis=1)[:, ends]
    best_later = np.maximum.accumulate((found / (ends + 1))[:, ::-1], axis=1)[:, ::-1]
    areas = 100 * (best_later * np.diff(found, prepend=0)).sum(axis=1) / labelled
    return NormalisedAp(at_25=areas[4], at_50=areas[9], mean=areas.mean())


def _ranked_hits(outcome: Outcome, confidences: NDArray[np.float32]) -> NDArray[np.bool_]:
    """(δ, predictions): in order of confidence, each takes the nearest free head within δ.

    Distances are in units of the head's mean distance to its three nearest neighbours.
    """
    heads, points = outcome.labelled_px, outcome.predicted_px
    hits = np.zeros((len(_DELTAS), len(points)), bool)
    if not len(heads) or not len(points):
        return hits
    spacing = np.full(len(heads), _LONE_HEAD_SPACING_PX)
    if len(heads) > 1:
        neighbours = KDTree(heads).query(heads, min(_NEIGHBOURS + 1, len(heads)))[0]
        spacing = np.maximum(neighbours[:, 1:].mean(axis=1), 1e-6)
    near = KDTree(points).query_ball_point(heads, spacing * _DELTAS[-1])
    head = np.repeat(np.arange(len(heads)), [len(indices) for indices in near])
    point = np.concatenate(near).astype(int)
    distance = np.linalg.norm(points[point] - heads[head], axis=1) / spacing[head]
    order = np.lexsort((distance, -confidences[point]))
    for row, delta in zip(hits, _DELTAS, strict=True):
        pairs, taken = order[distance[order] < delta], set()
        for p, h in zip(point[pairs].tolist(), head[pairs].tolist(), strict=True):
            if h not in taken and not row[p]:
                row[p] = True
                taken.add(h)
    return hits


def _by_size(labelled: NDArray[np.int_], errors: NDArray[np.int_]) -> list[SizeBand]:
    bands = []
    for low, high in zip(_SIZES, (*_SIZES[1:], np.inf), strict=True):
        inside = (labelled >= low) & (labelled < high)
        if inside.any():
            bias = errors[inside].mean()
            band = SizeBand(
                people=f"{low}+" if high == np.inf else f"{low}-{high - 1}" if low else "0",
                pictures=inside.sum(),
                mae=np.abs(errors[inside]).mean(),
                bias=bias,
                bias_percent=100 * bias / labelled[inside].mean() if low else None,
            )
            bands.append(band)
    return bands
