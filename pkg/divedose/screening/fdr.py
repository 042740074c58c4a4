"""Many looks at one animal: the Benjamini-Hochberg (1995) procedure."""

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from divedose._door import Probability, checked


def two_sided(table: pd.DataFrame) -> pd.Series:
    """Twice the smaller tail of each row of `tail_probabilities`, at most 1."""
    return (2 * np.minimum(table["p_left"], table["p_right"])).clip(upper=1).rename("p_two_sided")


@checked
def benjamini_hochberg(table: pd.DataFrame, level: Probability = 0.05) -> pd.DataFrame:
    """Add `p_two_sided`, `p_adjusted` and `discovery` to a table of tail probabilities."""
    p = two_sided(table).to_numpy()
    adjusted, tested = np.full(len(p), np.nan), ~np.isnan(p)
    adjusted[tested] = false_discovery_control(p[tested])
    return table.assign(p_two_sided=p, p_adjusted=adjusted, discovery=adjusted <= level)
