"""One p-value for one animal, with a false-alarm rate that holds."""

from contextlib import suppress
from dataclasses import dataclass
from html import escape
from typing import Literal

import numpy as np
import pandas as pd

from divedose import plots
from divedose._door import InputError, Names, Record, Time, UntestableError, checked
from divedose.screening import cycles, scores, wording
from divedose.screening.looks import Looks
from divedose.screening.settings import DAY, MINUTE, Settings, resolve
from divedose.screening.shams import Shams, daily_share
from divedose.screening.windows import check_within, in_baseline
from divedose.tags.logs import as_log
from divedose.tags.record import as_exposure

LEVEL = 0.05
SIGNS = {None: 0, "more": 1, "less": -1}
WINDOW_SETTINGS = {"windows", "features", "conditional", "timing_weights", "bandwidth"}
WINDOW_SETTINGS |= {"min_pairs", "max_pairs"}


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """The result of `screen`. Print it for an account in words.

    `p_value` is how often the undisturbed animal scored at least as high, under the `test` that
    ran: it ranks the exposure's `score` among the `sham_scores`, which come from `baseline_days`
    without gaps. `finding` says what stood out, and `set_aside` lists stretches that were taken
    as gaps. The dive-cycle test adds `cycles`, each sham's dive and wait.
    """

    test: str
    exposure: pd.Timestamp
    settings: Settings
    hypothesis: str
    looks: Looks | None
    set_aside: pd.DataFrame
    p_value: float
    baseline_days: float
    habit: float  # the share of days that scored as high at this hour, if that withheld a flag
    score: float
    sham_scores: pd.Series
    finding: str
    cycles: pd.DataFrame | None = None
    control: bool = False

    @property
    def flagged(self) -> bool:
        """Whether the p-value is 0.05 or less."""
        return self.p_value <= LEVEL

    @property
    def cycle(self) -> pd.Series | None:
        """The exposure's `dive_min` and `wait_min`, beside `usual_dive_min` and the like."""
        return None if self.cycles is None else cycles.describe_cycle(self.cycles)

    @property
    def table(self) -> pd.DataFrame | None:
        """The rows of `tail_probabilities`, which describe single looks; None for a dive log.

        They gain the paper's Benjamini-Hochberg mark `discovery`; `z`, the departure from the
        expected value in standard deviations; its `direction` ("more" or "less"); and its tails
        among the shams, `sham_left`, `sham_right` and the two-sided `p_sham`.
        """
        return self.looks.table if self.looks else None

    @property
    def shams(self) -> Shams | None:
        with suppress(UntestableError):
            return self.looks.shams if self.looks else None
        return None

    def __repr__(self) -> str:
        return wording.verdict_in_words(self)

    def plot(self, ax: "plots.style.Axes | None" = None) -> "plots.style.Axes":
        """Draw the exposure among the whale's own cycles, or else the looks among the shams."""
        if self.test == "cycle":
            return plots.plot_cycles(self, ax)
        return plots.plot_tails(self.table, "sham_left", "sham_right", None, ax, "Tail among shams")

    def _repr_html_(self) -> str:
        headline, *details = map(escape, repr(self).split("\n"))
        picture = plots.style.as_html(self.plot, f"The exposure among the shams. {self.finding}")
        return f"<p><b>{headline}</b><br>{'<br>'.join(details)}</p>{picture}"


@checked
def screen(
    depth: Record,
    exposure: Time,
    settings: Settings | None = None,
    *,
    statistics: Names = None,
    direction: Literal["more", "less"] | None = None,
    score: Literal["cycle", "residual", "kde", "mahalanobis"] | None = None,
    **changes: object,
) -> Verdict:
    """Test whether an animal's diving at an exposure was unusual for that animal.

    `depth` is depths (m) on a DatetimeIndex, or a dive log. The time of the `exposure` is UTC
    unless it carries a zone. `changes` are any fields of `Settings`.

    The `score` "cycle" tests the deep dive at the exposure and the wait beside it. It is the
    default with the beaked-whale settings, and the only test for a dive log. "residual" combines
    the looks of Hewitt et al. (2022), and is the default once you name a hypothesis, or change the
    windows, bins or `deep_depth`. "kde" and "mahalanobis" are for comparison with it.

    Name a hypothesis before you look at the record, for a more powerful test of that alone:
    ``statistics="deep_dive_time", windows="0-1h", direction="more"``.

    Raises `UntestableError` if the baseline is too short, or too little was seen.
    """
    settings, exposure = resolve(settings, changes, depth), as_exposure(exposure, depth)
    hypothesis = wording.hypothesis_in_words(statistics, direction, settings)
    names_looks = bool(hypothesis or WINDOW_SETTINGS & {*settings.changed(), *changes})
    if isinstance(depth, pd.DataFrame):
        log, looks, test = as_log(depth), None, score or "cycle"
        check_within(exposure, log["seen_from"].min(), log["seen_until"].max())
        watch = cycles.watch_log(log, exposure, settings)
        times = exposure + pd.to_timedelta(cycles.sham_times(watch).astype(int), "min")
        step = cycles.SHAM_SPACING * MINUTE
        set_aside = pd.DataFrame(columns=["start", "end", "reason"])
    else:
        another_species = settings.changed().keys() & {"bins", "deep_depth"}
        test = score or ("residual" if names_looks or another_species else "cycle")
        looks = Looks(depth, exposure, settings, statistics)
        watch, set_aside = cycles.watch_depths(looks.track, exposure), looks.set_aside
        times, step = looks.track.samples.index, looks.track.step
    try:
        if test == "cycle" and not names_looks:
            share, unseen, found = _rank_cycle(watch, exposure, settings)
        elif test != "cycle" and looks:
            share, unseen, found = _rank_looks(looks, test, SIGNS[direction])
        else:
            raise InputError("Dive logs and the dive-cycle test have no windows or statistics.")
        daily = daily_share(found["sham_scores"], found["score"], exposure)
        p_value = max(share, daily)
        if p_value > LEVEL and unseen:
            raise UntestableError(f"Too little was seen: {unseen}.")
        if p_value > LEVEL and found["score"] > found["sham_scores"].max():
            why = f"no sham scored as high, yet p = {p_value:.3f}"
            raise UntestableError(f"The baseline is too short: {why}.")
    except UntestableError as error:
        raise UntestableError(f"{error} {wording.faults_in_words(set_aside)}".strip()) from None
    found["baseline_days"] = np.sum(in_baseline(times, exposure, settings)) * step / DAY
    found["habit"] = daily if share <= LEVEL < daily else 0
    return Verdict(test, exposure, settings, hypothesis, looks, set_aside, p_value, **found)


def _rank_cycle(watch: cycles.Watch, exposure: pd.Timestamp, settings: Settings) -> tuple:
    """The share of shams as high, anything unseen that could hide a response, and the findings."""
    table = cycles.score_cycles(watch, exposure, settings)
    cycle, shams = cycles.describe_cycle(table), table["score"][~table["own"]]
    shams.index = exposure + pd.to_timedelta(shams.index.to_numpy(int), unit="min")
    whole = cycle["dive_seen"] and cycle["wait_seen"]
    unseen = "" if whole else "a gap or the record's end cuts the dive cycle short"
    found = dict(score=table["score"][0], sham_scores=shams, finding=wording.cycle_in_words(cycle))
    share = np.mean(table["score"] >= table["score"][0] - 1e-9)  # of all times, own and sham
    return float(share), unseen, found | {"cycles": table}


def _rank_looks(looks: Looks, test: str, sign: int) -> tuple:
    shams, finding = looks.shams, ""
    if test == "mahalanobis" and sign:
        raise InputError("The score 'mahalanobis' takes no direction.")
    if test == "mahalanobis":
        score = scores.mahalanobis_score(shams)
    else:
        z = scores.departures(shams, test, sign)
        parts = scores.contributions(shams, z)
        score = parts.sum(axis=0) ** 0.25
        main = parts[:, -1].argmax()
        finding = wording.look_in_words(shams.looks.iloc[main], z[main, -1])
    missed = looks.tails[~looks.tails["window"].isin(shams.looks["window"])].groupby("reason")
    unseen = "; ".join(f"{why} ({', '.join(rows['window'].unique())})" for why, rows in missed)
    sham_scores = pd.Series(score[:-1], looks.exposure + shams.offsets[:-1], name="score")
    found = dict(score=score[-1], sham_scores=sham_scores, finding=finding)
    return float(shams.p_value(score)), unseen, found
