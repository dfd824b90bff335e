"""`learned` against tuned rivals, on published problems that it was not trained on.

Each rival gets the one setting that does best over all the problems, on episodes of its own. Each
problem has a seed of its own, so that the problems' scores are independent.
"""

from dataclasses import dataclass, field

import numpy as np
from common import cells
from scipy.stats import gmean, norm

from bestarm_agents.fixed_budget.bayes_optimal import solve
from bestarm_gym import Arms, evaluate
from bestarm_gym.studies.definitions import read_definition

SCORING_SEED = 1000
TUNING_SEED = 2000


def problems_of(suite):
    """Return each of a suite's environments by name, as its family and its arguments."""
    problems = {}
    for keys in read_definition(suite).keys["environments"]:
        name = keys.pop("name")
        family = keys.pop("env")
        keys.pop("episodes", None)
        if "grid" in keys:
            for n_arms in keys.pop("grid")["n_arms"]:
                problems[f"{name} n_arms={n_arms}"] = family, keys | {"n_arms": n_arms}
        else:
            problems[name] = family, keys
    return problems


@dataclass
class Contest:
    """Problems that are scored by the mean error under a budget, or the geometric mean pulls."""

    problems: dict
    has_budget: bool
    episodes: int
    tuning_episodes: int
    options: dict = field(default_factory=dict)

    def losses(self, agent, options, episodes, seed):
        """Return each problem's row of episodes, as errors in percent or as pulls."""
        rows = []
        for number, problem in enumerate(self.problems.values()):
            result = evaluate(
                agent, *problem, agent_kwargs=options, episodes=episodes, seed=seed + number
            )
            assert not result.cut_off, result
            frame = result.to_frame()
            rows.append(100 * ~frame["correct"] if self.has_budget else frame["pulls"])
        return np.array(rows, float)

    def score(self, losses):
        if self.has_budget:
            return losses.mean()
        return gmean(losses.mean(axis=1))

    def change(self, own, theirs):
        """Write the change in percent from their score to ours, by the delta method."""
        if not own.any() or not theirs.any():
            return "–"
        axis = None if self.has_budget else 1
        influence = own / own.mean(axis, keepdims=True) - theirs / theirs.mean(axis, keepdims=True)
        n_problems, n_episodes = own.shape
        error = np.sqrt(influence.var(axis=1, ddof=1).sum() / n_episodes) / n_problems
        ratio = self.score(own) / self.score(theirs)
        margin = norm.ppf(0.975) * error
        value, low, high = 100 * (ratio * np.exp([0, -margin, margin]) - 1)
        return f"{value:+.1f} ({low:+.1f} to {high:+.1f})".replace("-", "−")

    def tuned(self, agent, option, values):
        """Return a rival's name and its losses, with the best of these values of its option."""
        best = values[0]
        if len(values) > 1:
            trials = [
                self.losses(agent, {option: value}, self.tuning_episodes, TUNING_SEED)
                for value in values
            ]
            best = values[np.argmin([self.score(trial) for trial in trials])]
        losses = self.losses(agent, {option: best}, self.episodes, SCORING_SEED)
        return f"{agent},{option}={best}", losses

    def rows(self, grids):
        own = self.losses("learned", self.options, self.episodes, SCORING_SEED)
        rivals = dict(self.tuned(*grid) for grid in grids)
        parts = {name: [number] for number, name in enumerate(self.problems)}
        parts["All"] = slice(None)
        decimals = 1 if self.has_budget else 0
        for name, part in parts.items():
            row = {"Problem": name, "learned": f"{self.score(own[part]):,.{decimals}f}"}
            for rival, theirs in rivals.items():
                row[rival] = self.change(own[part], theirs[part])
            yield row


def budget(run):
    problems = {name: one for name, one in problems_of("budget-v0").items() if "audibert" in name}
    grids = [
        ("top-two", "beta", [0.5]),
        ("top-two", "beta", [0.2, 0.3, 0.4, "adaptive"]),
        ("ucb-e", "a", [1, 1.5, 2, 2.5, 3, 4]),
    ]
    return Contest(problems, True, run.size(6000), run.size(1000)).rows(grids)


def proven(run):
    problems = {}
    for name, (family, arguments) in problems_of("classic-v0").items():
        if arguments.get("n_arms", 0) <= run.size(100, 0):
            problems[name] = family, arguments
    grids = [
        ("top-two", "beta", [0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5]),
        ("top-two", "beta", ["adaptive"]),
        ("best-challenger", "threshold", ["proven"]),
    ]
    return Contest(problems, False, run.size(400), run.size(100), {"threshold": "proven"}).rows(
        grids
    )


def mixture(run):
    rivals = {"learned": {}, "top-two": {"threshold": "mixture", "beta": "adaptive"}}
    ratios = {agent: [] for agent in rivals}
    for number, (name, problem) in enumerate(problems_of("classic-v0").items()):
        n_arms = problem[1].get("n_arms", 0)
        if n_arms > run.size(1000, 0):
            continue
        how = {"episodes": run.size(100 if n_arms >= 100 else 400), "seed": SCORING_SEED + number}
        row = {"Problem": name}
        for agent, options in rivals.items():
            result = evaluate(agent, *problem, agent_kwargs=options, **how)
            assert not result.cut_off, result
            ratios[agent].append(result.to_frame()["pulls"] / result.lower_bound)
            row[agent] = cells.over_bound(result)
        yield row
    yield {"Problem": "All", **{agent: geometric_mean(ratios[agent]) for agent in rivals}}


def geometric_mean(samples):
    """Write the geometric mean of independent samples' means, with its interval."""
    value = gmean([sample.mean() for sample in samples])
    error = np.sqrt(sum((sample.sem() / sample.mean()) ** 2 for sample in samples)) / len(samples)
    return f"{value:.2f} ± {1.96 * error * value:.2f}"


def errors(run, problem, episodes, agents=("learned", "top-two", "knowledge-gradient")):
    how = {"episodes": run.size(episodes), "seed": SCORING_SEED}
    return {agent: cells.error(evaluate(agent, *problem, **how)) for agent in agents}


def uniform_coins(n_arms, budget):
    return "random", {"n_arms": n_arms, "noise": "bernoulli", "min_gap": 0, "budget": budget}


def few_coins(run):
    for n_arms in run.size([2, 4], [2]):
        problem = uniform_coins(n_arms, 20)
        yield {
            "Coins": str(n_arms),
            "The least possible": f"{solve(n_arms, 20).error:.2%}",
            **errors(run, problem, 20_000, ["bayes-optimal"]),
            **errors(run, problem, 200_000),
        }


def short_budgets(run):
    for n_arms, budget, episodes in [
        (30, 90, 10_000),
        (30, 150, 10_000),
        (100, 300, 3000),
        (100, 500, 3000),
    ]:
        problem = uniform_coins(n_arms, budget)
        yield {"Problem": f"{n_arms} coins, {budget} pulls", **errors(run, problem, episodes)}
    rare = {"n_arms": 10, "noise": "bernoulli", "high": 0.2, "min_gap": 0, "budget": 150}
    yield {"Problem": "10 coins under 0.2, 150 pulls", **errors(run, ("random", rare), 10_000)}
    problem = low_variance, {"budget": 100}
    yield {"Problem": "10 arms of low variance, 100 pulls", **errors(run, problem, 1000)}


def low_variance(rng):
    """Draw arms whose standard deviation is about 0.05, a tenth of what their bounds allow."""

    def draw(rng, means):
        return rng.beta(100 * means, 100 * (1 - means))

    return Arms(rng.uniform(0.3, 0.7, 10), noise=draw, bounds=(0, 1))


TABLES = {
    "few-coins": few_coins,
    "short-budgets": short_budgets,
    "budget": budget,
    "mixture": mixture,
    "proven": proven,
}
