"""Write data/hard_tables.csv, simulated exposure tables that lie near a bound or are mostly
censored, and data/hard_posteriors.csv, their posteriors from JAGS. Needs R with rjags.

The tests compare our fit with these.
"""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from arviz_stats.base import array_stats
from tqdm.auto import tqdm

from divedose import Truth, simulate_exposures

DATA = Path(__file__).parents[1]
JAGS_FIT = DATA.parent / "tests" / "dose-reference" / "jags_fit.R"
DRAWS_PER_CHAIN = 60_000
COLUMNS = ["whale", "response_db", "max_db", "sd_db", "exposed_before", "band"]
CASES = {
    "near the lower bound": (8, Truth(mu=62, phi=6, sigma=8)),
    "near the upper bound": (8, Truth(mu=205, phi=8, sigma=10, max_db=(200, 209))),
    "most rows censored": (12, Truth(mu=180)),
    "one whale": (1, Truth(exposures=4)),
}


def jags_posterior(table: pd.DataFrame) -> pd.DataFrame:
    """Each parameter's mean, SD, 2.5% and 97.5% points and effective sample size."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "table.csv"), Path(folder, "draws.csv")
        table.to_csv(source, index=False)
        command = ["Rscript", JAGS_FIT, source, str(DRAWS_PER_CHAIN), result]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        draws = pd.read_csv(result, index_col="chain")
    draws = draws.rename(columns={"alpha": "exposed_before", "beta": "band"})
    return pd.DataFrame(
        {
            "mean": draws.mean(),
            "sd": draws.std(),
            "q025": draws.quantile(0.025),
            "q975": draws.quantile(0.975),
            "ess": draws.apply(
                lambda x: round(float(array_stats.ess(x.to_numpy().reshape(3, -1))))
            ),
        }
    )


if __name__ == "__main__":
    tables = {
        name: simulate_exposures(whales, truth=truth, seed=0)[COLUMNS].round(2)
        for name, (whales, truth) in CASES.items()
    }
    posteriors = {name: jags_posterior(table) for name, table in tqdm(tables.items())}
    pd.concat(tables, names=["table"]).droplevel(1).to_csv(DATA / "hard_tables.csv")
    pd.concat(posteriors, names=["table", "parameter"]).round(3).to_csv(
        DATA / "hard_posteriors.csv"
    )
