"""A depth series made ready for `screen`, with the paper's 180 looks worked out on first use."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from divedose._door import InputError, Names, Record, UntestableError
from divedose.screening.fdr import benjamini_hochberg
from divedose.screening.mend import bridge, faults, list_faults, steps_around
from divedose.screening.settings import Settings
from divedose.screening.shams import Shams, sham_exposures
from divedose.screening.tails import tail_table
from divedose.screening.windows import check_within, regularise, segment
from divedose.tags.record import as_record


class Looks:
    def __init__(self, depth: Record, time: pd.Timestamp, settings: Settings, only: Names) -> None:
        self.exposure, self.statistics, record = time, only, as_record(depth)
        check_within(time, record.index[0], record.index[-1])
        self.steps = steps_around(record, time, settings)
        if len(self.steps) > 1 and settings.step is None:
            settings = replace(settings, step=max(self.steps))
        record, step = regularise(record, settings)
        reasons = faults(record, step, settings)
        self.set_aside = list_faults(record.index, reasons)
        if (reasons != "").all():
            raise UntestableError(f"The record holds no diving: it looks like {reasons[0]}.")
        self.track = segment(bridge(record[reasons == ""], step, settings), step, settings)

    @cached_property
    def tails(self) -> pd.DataFrame:
        table = benjamini_hochberg(tail_table(self.track, self.exposure))
        if self.statistics is None:
            return table
        known, names = list(table["statistic"].unique()), np.ravel(self.statistics).tolist()
        if not names or set(names) - set(known):
            raise InputError(f"statistics must name some of: {', '.join(known)}.")
        return table[table["statistic"].isin(names)].reset_index(drop=True)

    @cached_property
    def shams(self) -> Shams:
        ratios = self.track.step / pd.Index(self.steps)
        if len(ratios) > 1 and not np.allclose(ratios, np.round(ratios), atol=0.02):
            seconds = " and ".join(f"{step.total_seconds():.0f}" for step in self.steps)
            raise UntestableError(
                f"The tag changed its step near the exposure: windows sampled every {seconds} s "
                "cannot be compared. Give a step that is a multiple of both."
            )
        tested = self.tails[self.tails["reason"] == ""]
        if tested.empty:
            reasons = "; ".join(self.tails["reason"].unique())
            raise UntestableError(f"No window can be tested: {reasons}.")
        return sham_exposures(self.track, self.exposure, tested)

    @cached_property
    def table(self) -> pd.DataFrame:
        """`tails`, with each look's place among the shams wherever there are enough of them."""
        table = self.tails.assign(z=np.nan, direction=None, sham_left=np.nan, sham_right=np.nan)
        with suppress(UntestableError):
            z, p_value = self.shams.z, self.shams.p_value
            places = np.column_stack([z[:, -1], p_value(-z), p_value(z)])
            table.loc[table["reason"] == "", ["z", "sham_left", "sham_right"]] = places
        table["direction"] = np.sign(table["z"]).map({1: "more", 0: "less", -1: "less"})
        return table.assign(p_sham=np.minimum(2 * table.filter(like="sham_").min(axis=1), 1))
