"""Exercises that check themselves."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

AS_PERCENTAGE = "Nearly. That is 100 times the answer: if it is a percentage, give it as a share."


@dataclass(frozen=True, repr=False)
class Check:
    """Call it with an answer, and it prints whether the answer is right."""

    expected: ArrayLike
    hint: str
    mistakes: Mapping[str, ArrayLike] = field(default_factory=dict)
    rtol: float = 1e-3
    atol: float = 0

    def __call__(self, answer: object) -> None:
        print(self.reply(answer))

    def reply(self, answer: object) -> str:
        if answer is ... or answer is None:
            return "Not answered yet: replace ... with your code, and run the cell again."
        fitting = (reply for value, gap, reply in self.replies() if _matches(answer, value, gap))
        return next(fitting, f"Not quite. {self.hint}")

    def replies(self) -> Iterator[tuple[np.ndarray, ArrayLike, str]]:
        """Each answer foreseen, with its tolerance and its reply. The first to match is used."""
        right = np.squeeze(self.expected)
        yield from self._forms(right, "Correct.")
        for hint, wrong in self.mistakes.items():
            yield from self._forms(np.squeeze(wrong), f"Not quite. {hint}")
        if right.dtype.kind == "f":
            yield _rounded(right, 1), 0, "Nearly. Give at least two significant figures."
            if np.all((right > 0) & (right <= 1)):
                yield from self._forms(100 * right, AS_PERCENTAGE)

    def _forms(self, value: np.ndarray, reply: str) -> Iterator[tuple[np.ndarray, ArrayLike, str]]:
        yield value, 0, reply
        if value.dtype.kind == "f":
            yield value, self.atol + self.rtol * abs(value), reply
            yield from ((_rounded(value, figures), 0, reply) for figures in range(2, 6))


def _rounded(value: np.ndarray, figures: int) -> np.ndarray:
    return np.char.mod(f"%.{figures}g", value * (1 + 1e-12)).astype(float)  # a half rounds up


def _matches(answer: object, target: np.ndarray, tolerance: ArrayLike) -> bool:
    try:
        given = np.squeeze(np.asarray(answer))
        if given.shape != target.shape or target.dtype.kind not in "iuf":
            return np.array_equal(given, target)
        return np.allclose(given.astype(float), target, 1e-9, tolerance, equal_nan=True)
    except (TypeError, ValueError):  # ragged, or text where a number belongs
        return False
