"""Compare dose-response models by leaving out one whale at a time."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from divedose._door import InputError, checked, needs_extra
from divedose.dose.exposures import has_response
from divedose.dose.fit import DoseResponseFit, fit_dose_response


@checked
def compare_fits(
    fits: Mapping[str, DoseResponseFit],
    *,
    no_effect: bool = False,
    seed: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Rank named fits of one table by how well each predicts a whale left out of it.

    Returns the table of `arviz.compare`, best first. A difference under twice its error, `dse`,
    is no evidence, and `warning` means that one whale sways a fit too much to trust its score.
    `no_effect` adds a fit to the first one's flags in which no level or covariate matters.
    """
    with needs_extra("arviz"):
        import arviz

    if len(fits) < (1 if no_effect else 2):
        raise InputError('Give two or more fits by name, as {"plain": fit, "band": other}.')
    first, *others = fits.values()
    if not all(_outcomes(fit.table).equals(_outcomes(first.table)) for fit in others):
        raise InputError("Fits can be compared only on the same exposures of the same whales.")
    if no_effect:
        if first.table[["response_db", "responded_by_db"]].notna().any(axis=None):
            raise InputError("no_effect is for flags: a measured response is itself a level.")
        # If every whale is taken to receive the same level, the level can explain nothing.
        table = first.table.assign(max_db=np.mean(first.priors.bounds), max_sd_db=np.nan)
        options: dict = dict(priors=first.priors, power=first.power_range, progress=progress)
        fits = {**fits, "no effect of level": fit_dose_response(table, seed=seed, **options)}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the column says it
        return arviz.compare({k: fit.to_arviz() for k, fit in fits.items()})  # type: ignore[misc]


def _outcomes(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[["whale", "response_db"]].assign(responded=has_response(table))
    return rows.astype({"whale": str}).sort_values(list(rows), ignore_index=True)
