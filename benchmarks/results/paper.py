"""The fitted exponents and the crossing points that `bestarm paper` finds."""

import pandas as pd

from bestarm_gym.paper import growth
from bestarm_gym.paper.experiments import BEST_DESIGN, LOWER_BOUND
from bestarm_gym.paper.reproduce import reproduce

# Each agent whose rate the paper states, with the agents that should grow at about that rate.
GROUPS = {
    LOWER_BOUND: ["sieve"],
    "prism": ["conservative-prism"],
    BEST_DESIGN: ["uniform", "median-elimination"],
}


def scaling(run):
    """Read the command's pulls against arms. Its files are kept, with the docs' figures."""
    table = run.kept("paper") / "scaling.csv"
    if not table.exists():
        for file in reproduce(table.parent, quick=run.tiny, seed=0, jobs=run.jobs):
            if run.tiny and file == table:
                break
    return pd.read_csv(table)


def by_alpha(title, rows, cell):
    return {"agent": title} | {f"α = {row.alpha:g}": cell(row) for row in rows.itertuples()}


def stated_rate(row):
    power = {1: "", 2: "²", 3: "³"}.get(row.paper_exponent, f"^{row.paper_exponent:g}")
    logarithm = {0: "", 1: " log n", 2: " log² n"}[row.paper_log_power]
    return f"n{power}{logarithm}"


def fitted_rate(row):
    return f"{row.exponent:.2f} ± {row.high - row.exponent:.2f}"


def exponents(run):
    table = growth.exponents(scaling(run))
    for stated, others in GROUPS.items():
        rows = table[table.agent == stated]
        yield by_alpha(f"The paper's {rows.paper.iloc[0]}", rows, stated_rate)
        for agent in (stated, *others):
            yield by_alpha(agent, table[table.agent == agent], fitted_rate)


def crossing(row):
    if pd.notna(row.n_arms):
        return f"{row.n_arms:,.0f}"
    ratio = row.ratio_at_largest
    if ratio >= 10:
        return f"no ({ratio:,.0f}×)"
    return f"no ({ratio:.2f}×)"


def crossovers(run):
    table = growth.crossovers(scaling(run))
    for agent in ("sieve", "conservative-prism", "prism", "median-elimination"):
        yield by_alpha(agent, table[table.agent == agent], crossing)


TABLES = {"exponents": exponents, "crossovers": crossovers}
