"""The cost, the errors and the tail of `sieve`."""

from common import cells
from common.problems import SEED

from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.theory.nonadaptive import uniform_pulls_per_arm


def most_rounds(results):
    return str(max(result.to_frame()["rounds"].max() for result in results))


def cost(run):
    results = run.study("sieve-cost")
    pairs = results.summary()
    pairs["family"] = pairs["alpha"].map("α = {:g}".format, na_action="ignore")
    pairs["family"] = pairs["family"].fillna("adversarial")
    pairs = pairs.sort_values("delta", ascending=False, kind="stable")
    for (delta, family), group in pairs.groupby(["delta", "family"], sort=False):
        own = [results[environment, "sieve"] for environment in group["environment"]]
        row = {"Family": family, "δ": f"{delta:g}"}
        for n_arms, result in zip(group["n_arms"], own, strict=True):
            row[f"n = {n_arms - 1:,}"] = cells.over_bound(result)
        yield row | {"Most rounds": most_rounds(own)}


def held_out(run):
    instances = {}
    for (environment, _), result in run.study("sieve-held-out").items():
        name, _, delta = environment.rpartition(" delta=")
        instances.setdefault(name, {})[f"δ = {delta}"] = result
    for name, results in instances.items():
        ratios = {column: cells.over_bound(result) for column, result in results.items()}
        yield {"Instance": name, **ratios, "Most rounds": most_rounds(results.values())}


def rivals(run):
    results = run.study("sieve-rivals")
    for pair in results.summary().query("agent == 'sieve'").itertuples():
        prism = results[pair.environment, "prism"].mean_pulls
        task = make_task(pair.env, {"n_arms": pair.n_arms, "alpha": pair.alpha})
        fixed = pair.n_arms * uniform_pulls_per_arm(task.instance(SEED, 0).means, pair.delta)
        yield {
            "Arms": f"{pair.n_arms:,}",
            "α": f"{pair.alpha:g}",
            "sieve's pulls": f"{pair.mean_pulls:,.0f}",
            "PRISM ÷ sieve": f"{prism / pair.mean_pulls:,.0f}",
            "Best non-adaptive ÷ sieve": f"{fixed / pair.mean_pulls:,.1f}",
        }


def errors(run):
    return cells.errors_by_slack(run.study("sieve-errors"))


def ties(run):
    return cells.tails(run.study("sieve-ties"))


def clusters(run):
    return cells.tails(run.study("sieve-clusters"))


TABLES = {
    "cost": cost,
    "held-out": held_out,
    "rivals": rivals,
    "errors": errors,
    "ties": ties,
    "clusters": clusters,
}
