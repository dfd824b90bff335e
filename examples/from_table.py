"""From a table of results to "which agent, and how many pulls".

A lab has run six catalysts 40 times each. How many runs would each agent have needed to find the
best one, with a 5% chance of error? A pull resamples one of that catalyst's recorded yields.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from bestarm_gym import evaluate

TYPICAL_YIELDS = {"Pd-1": 71, "Pd-2": 58, "Ni-1": 55, "Ni-2": 43, "Cu-1": 38, "Fe-1": 24}
AGENTS = ("sieve", "successive-elimination", "prism")


def save_results(path: Path) -> None:
    """Stands in for your own file: a row a run."""
    catalysts = np.repeat(list(TYPICAL_YIELDS), 40)
    yields = np.random.default_rng(0).normal([TYPICAL_YIELDS[name] for name in catalysts], 12)
    runs = pd.DataFrame({"catalyst": catalysts, "yield": yields.clip(0, 100).round(1)})
    runs.to_csv(path, index=False)


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "yields.csv")
    save_results(path)
    table = {"path": path, "arm": "catalyst", "reward": "yield", "delta": 0.05}
    results = {
        agent: evaluate(agent, "BestArm/Table-v0", env_kwargs=table, episodes=100)
        for agent in AGENTS
    }

print(f"{'agent':24}{'mean pulls':>14}{'errors':>8}  δ")
for agent, result in results.items():
    print(f"{agent:24}{result.mean_pulls:14,.0f}{result.error_rate:8.0%}  {result.verdict}")

kept = [agent for agent, result in results.items() if result.verdict == "kept"]
cheapest = min(kept, key=lambda agent: results[agent].mean_pulls)
print(f"\nUse {cheapest}, and plan for about {results[cheapest].mean_pulls:,.0f} runs.")
