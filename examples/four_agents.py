"""Score the PRISM paper's four agents, and sieve, on the paper's own family of instances."""

from bestarm_gym import evaluate

for name in ("prism", "conservative-prism", "median-elimination", "uniform", "sieve"):
    result = evaluate(name, "BestArm/Alpha-v0", {"n_arms": 100, "alpha": 0.3}, episodes=100)
    print(
        f"{name:<20} error {result.error_rate:>4.0%}, δ {result.verdict}, "
        f"{result.mean_pulls:>12,.0f} pulls, {result.bound_ratio:>9,.1f} × the lower bound"
        + (", informed of the smallest gap" if result.informed else "")
    )
