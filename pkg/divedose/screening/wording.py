"""A verdict in a biologist's words."""

import numpy as np
import pandas as pd

import divedose
from divedose._door import Names
from divedose.screening.settings import Settings


def verdict_in_words(verdict: "divedose.Verdict") -> str:
    result = "Flagged" if verdict.flagged else "Not flagged"
    calm = "not as hypothesised" if verdict.hypothesis else "within this animal's usual range"
    if verdict.test == "cycle":
        what, test, calm = "the dive cycle at", "Dive-cycle test", "not unusually long"
    else:
        what, test = "diving after", f"Window test ({verdict.test} score)"
    if verdict.habit:
        calm = f"rare, but matched at this time of day on {verdict.habit:.0%} of earlier days"
    lines = [
        f"{result} (p = {verdict.p_value:.2g}): {what} {verdict.exposure:%Y-%m-%d %H:%M} UTC was "
        f"{'unusual for this animal' if verdict.flagged else calm}.",
        verdict.finding if verdict.flagged or verdict.test == "cycle" else "",
        f"{test}, against {len(verdict.sham_scores):,} sham exposures in "
        f"{verdict.baseline_days:.1f} days of baseline.",
        f"Tested only for {verdict.hypothesis}." if verdict.hypothesis else "",
        caveats_in_words(verdict),
        "" if verdict.flagged else "This does not show that the animal was unaffected.",
    ]
    return "\n".join(filter(None, lines))


def caveats_in_words(verdict: "divedose.Verdict") -> str:
    """What the test had to do without."""
    notes = [faults_in_words(verdict.set_aside)]
    if verdict.looks and verdict.test != "cycle":
        for reason, rows in verdict.looks.tails.query("reason != ''").groupby("reason", sort=False):
            windows = ", ".join(rows["window"].unique())
            notes.append(f"Not tested: {len(rows)} looks in {windows} ({reason}).")
    return " ".join(filter(None, notes))


def faults_in_words(set_aside: pd.DataFrame) -> str:
    return " ".join(
        f"Taken as a gap: what looks like {reason}, {'' if len(rows) == 1 else 'at times '}from "
        f"{rows['start'].min():%Y-%m-%d %H:%M} to {rows['end'].max():%Y-%m-%d %H:%M} UTC."
        for reason, rows in set_aside.groupby("reason", sort=False)
    )


def cycle_in_words(cycle: pd.Series) -> str:
    dive, wait = (
        f"{'' if cycle[f'{part}_seen'] else 'at least '}{cycle[f'{part}_min']:.0f} min "
        f"(usually {cycle[f'usual_{part}_min']:.0f})"
        for part in ("dive", "wait")
    )
    if cycle["dive_min"] == 0:
        return f"No deep dive was seen after the exposure: the wait for one was {wait}."
    which = "The deep dive under way" if cycle["start_min"] <= 0 else "The next deep dive"
    if cycle["wait_min"] == cycle["start_min"]:
        return f"The wait for a deep dive was {wait}, and that dive lasted {dive}."
    return f"{which} lasted {dive}, and the wait after it was {wait}."


def look_in_words(look: pd.Series, z: float) -> str:
    name = look["statistic"].replace("_", " ") + (" (timing)" if look["timing"] else "")
    return f"Main departure: {'more' if z > 0 else 'less'} {name} than usual in {look['window']}."


def hypothesis_in_words(statistics: Names, direction: str | None, settings: Settings) -> str:
    if statistics is None and direction is None:
        return ""
    names = "of any statistic" if statistics is None else ", ".join(np.ravel(statistics))
    windows = ", ".join(window.label for window in settings.windows)
    return f"{direction or 'more or less'} {names.replace('_', ' ')} than usual in {windows}"
