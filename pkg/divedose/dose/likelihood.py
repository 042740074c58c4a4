"""The model's likelihood, stated plainly: sum over every threshold and every whale's mean.

The fit tabulates these sums, in `_interpolated.py`, which is tested against `log_likelihood`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, softmax
from scipy.stats import norm

from divedose.dose.propagation import BOUNDS, Bounds


class Evidence(NamedTuple):
    """What each exposure says about its threshold: one chance below a limit, another above."""

    limit: np.ndarray
    if_below: np.ndarray
    if_above: np.ndarray
    reading: np.ndarray  # of a timed response
    reading_sd: np.ndarray
    limit_sd: np.ndarray  # the true limit is normal about the stated one


def read_evidence(table: pd.DataFrame, bounds: Bounds) -> Evidence:
    """The evidence in a checked table, whose flags have a `power` and a `false_alarm`."""
    columns = ("response_db", "sd_db", "max_db", "max_sd_db", "responded_by_db", "flagged")
    reading, sd, highest, highest_sd, responded_by, flagged = (table[c].to_numpy() for c in columns)
    limit = np.nan_to_num(np.fmin(highest, responded_by), nan=bounds[1])
    limit = np.where(highest_sd > 0, limit, limit.clip(*bounds))
    responded = ~np.isnan(reading) | ~np.isnan(responded_by)
    chances = np.array([responded, ~responded], float)
    if not np.isnan(flagged).all():
        rates = table[["power", "false_alarm"]].to_numpy(float).T
        chances = np.select([flagged == 1, flagged == 0], [rates, 1 - rates], chances)
    if_below, if_above = chances
    return Evidence(limit, if_below, if_above, reading, sd, np.fmax(highest_sd, 0))


def cell_chances(mean: ArrayLike, sd: float, bounds: Bounds, cells: int) -> np.ndarray:
    """The chance (means, cells) that a draw of TN(mean, sd) falls in each cell."""
    distance = _middles(bounds, cells) - np.reshape(mean, (-1, 1))
    return softmax(-0.5 * (distance / sd) ** 2, axis=1)


def evidence_chances(evidence: Evidence, bounds: Bounds, cells: int) -> np.ndarray:
    """The chance (exposures, cells) of what was seen, if the threshold lay in each cell."""
    limit, if_below, if_above, reading, reading_sd, limit_sd = np.array(evidence)[:, :, None]
    lower, upper = bounds
    threshold = _middles(bounds, cells)
    width = (upper - lower) / cells  # nothing narrower than a cell can be resolved
    margin = (limit - threshold) / np.fmax(limit_sd, width / 3)
    chance = if_below * ndtr(margin) + if_above * ndtr(-margin)
    timed = ~np.isnan(evidence.reading)
    sd = np.fmax(reading_sd[timed], width)
    within_bounds = ndtr((upper - threshold) / sd) - ndtr((lower - threshold) / sd)
    chance[timed] *= norm.pdf(reading[timed], threshold, sd) / within_bounds
    return chance


def log_likelihood(
    table: pd.DataFrame, mu: float, phi: float, sigma: float, shifts: np.ndarray, cells: int = 600
) -> pd.Series:
    """Each whale's log likelihood. `shifts` is the covariates' effect (dB) on each exposure."""
    means = _middles(BOUNDS, cells)
    given_threshold = evidence_chances(read_evidence(table, BOUNDS), BOUNDS, cells)
    given_mean = [
        cell_chances(means + shift, sigma, BOUNDS, cells) @ chance
        for shift, chance in zip(shifts, given_threshold, strict=True)
    ]
    whales = pd.DataFrame(given_mean).groupby(table["whale"].to_numpy()).prod()
    return np.log(whales @ cell_chances(mu, phi, BOUNDS, cells)[0])


def _middles(bounds: Bounds, cells: int) -> np.ndarray:
    return np.linspace(*bounds, 2 * cells + 1)[1::2]
