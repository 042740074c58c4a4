"""Records as they really come: set aside what is not diving, and bridge a lost reading or two."""

import numpy as np
import pandas as pd

from divedose.screening.settings import HOUR, MINUTE, Settings
from divedose.tags.record import sampling_step

# In 43 real records, no reading repeats for over 3 hours (85 minutes at depth), and no whale
# that still carried its tag stayed at the surface for 5 hours.
STUCK_AT_SURFACE, STUCK_AT_DEPTH = 4 * HOUR, 2 * HOUR
AFLOAT, AFLOAT_AT_AN_END = 6 * HOUR, 3 * HOUR
LONGEST_BRIDGE = 15 * MINUTE  # too short to hide a deep dive


def faults(record: pd.Series, step: pd.Timedelta, settings: Settings) -> np.ndarray:
    """For each reading, why it cannot be the animal's depth, or ""."""
    depth = record.to_numpy()
    surface = depth <= (settings.surface_depth or np.mean((settings.bins or [0])[:2]))
    visit = _runs(surface)

    # A tag that reports the surface as 0 does so on most visits there.
    zero = depth == -settings.surface_offset
    zero_is_rare = 2 * len(np.unique(visit[zero])) < len(np.unique(visit[surface]))
    missing = zero & zero_is_rare

    same = _runs(depth)
    too_many = np.where(surface, STUCK_AT_SURFACE / step, STUCK_AT_DEPTH / step)
    stuck = np.bincount(same)[same] >= too_many

    # Other animals haul out or rest for longer, so for them only the record's ends are suspect.
    longest = AFLOAT / step if settings.bins == Settings.bins else np.inf
    visit = _runs(surface & ~missing)
    at_an_end = (visit == 0) | (visit == visit[-1])
    too_long = np.where(at_an_end, AFLOAT_AT_AN_END / step, longest)
    afloat = surface & (np.bincount(visit)[visit] >= too_long)

    reasons = ["missing depths saved as 0", "a stuck sensor", "the tag off the animal"]
    return np.select([missing, stuck, afloat], reasons, "")


def _runs(values: np.ndarray) -> np.ndarray:
    """Number the runs of equal values."""
    return np.append(0, np.cumsum(values[1:] != values[:-1]))


def run_ends(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last index of each numbered run."""
    _, first, length = np.unique(runs, return_index=True, return_counts=True)
    return first, first + length - 1


def list_faults(times: pd.Index, reasons: np.ndarray) -> pd.DataFrame:
    first, last = run_ends(_runs(reasons))
    runs = pd.DataFrame({"start": times[first], "end": times[last], "reason": reasons[first]})
    return runs[runs["reason"] != ""].reset_index(drop=True)


def bridge(record: pd.Series, step: pd.Timedelta, settings: Settings) -> pd.Series:
    """Draw a straight line across each gap of up to 15 minutes and a quarter of any window."""
    longest = min(LONGEST_BRIDGE, *(window.length / 4 for window in settings.windows))
    times = record.index.asi8
    intervals = np.diff(record.index.tz_convert(None)) / step.to_timedelta64()
    lost = np.rint(intervals).astype(int) - 1
    lost[(lost < 0) | (lost > longest / step)] = 0
    if not lost.any():
        return record
    place = np.append(0, np.cumsum(lost + 1))
    every_place = np.arange(place[-1] + 1)
    index = pd.to_datetime(np.interp(every_place, place, times).astype("M8[us]"), utc=True)
    return pd.Series(np.interp(every_place, place, record), index, name="depth")


def steps_around(record: pd.Series, exposure: pd.Timestamp, settings: Settings) -> list:
    """The tag's step before the exposure, and the one after it if that is another."""
    before, after = record[:exposure], record[exposure : exposure + settings.span / 2]
    steps = [sampling_step(part) for part in (before, after) if len(part) > 5]
    return steps if steps and max(steps) > 1.05 * min(steps) else steps[:1]
