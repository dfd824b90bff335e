"""A pull of each compiled agent, against a loop that only draws rewards and adds them up."""

from common.cells import duration, times
from common.clocks import Episodes, seconds_a_pull
from common.floor import Floor
from common.problems import FOUR_COINS, THOUSAND_ARMS, changed, soare

PROBLEMS = {
    "4 coins": FOUR_COINS,
    "1,000 arms": THOUSAND_ARMS,
    "100,000 arms": changed(THOUSAND_ARMS, n_arms=100_000),
    "the top 10 of 1,000": changed(THOUSAND_ARMS, question="top-k", k=10),
    "the top 500 of 1,000": changed(THOUSAND_ARMS, question="top-k", k=500, epsilon=0.05),
    "1,000 arms against a level": changed(THOUSAND_ARMS, question="above", level=0.5, epsilon=0.02),
    "7 arms in 6 dimensions": soare(6, 2),
}
HEURISTIC = {"threshold": "heuristic"}
CASES = [  # the agent, its options, the problem and the number of episodes
    ("track-and-stop", HEURISTIC, "4 coins", 400),
    ("best-challenger", HEURISTIC, "4 coins", 1000),
    ("kl-lucb", HEURISTIC, "4 coins", 600),
    ("track-and-stop", HEURISTIC, "1,000 arms", 3),
    ("top-two", {}, "1,000 arms", 25),
    ("lucb", {}, "1,000 arms", 25),
    ("lucb", {}, "the top 10 of 1,000", 1),
    ("lucb", {}, "the top 500 of 1,000", 1),
    ("lil-ucb", {}, "1,000 arms", 8),
    ("lil-ucb", {}, "100,000 arms", 1),
    ("lil-ucb", HEURISTIC, "1,000 arms", 200),
    ("lil-ucb", HEURISTIC, "100,000 arms", 2),
    ("apt", {}, "1,000 arms against a level", 4),
    ("hdoc", {}, "1,000 arms against a level", 1),
    ("lingape", {}, "7 arms in 6 dimensions", 100),
    ("lingame", {}, "7 arms in 6 dimensions", 20),
]


def tiny_form(problem):
    """Cut a problem with many arms down to 10."""
    _, arguments = problem
    if "k" in arguments:
        return changed(problem, n_arms=10, k=2)
    if "n_arms" in arguments:
        return changed(problem, n_arms=10)
    return problem


def measure(run):
    for agent, options, name, episodes in CASES:
        problem = run.size(PROBLEMS[name], tiny_form(PROBLEMS[name]))
        ours, floor = seconds_a_pull(
            Episodes(agent, problem, run.size(episodes, 1), **options),
            Floor(problem, run.size(10**7, 100)),
            rounds=run.size(2, 1),
        )
        yield {
            "Agent and problem": ", ".join([agent, *options.values(), name]),
            "A pull": duration(ours),
            "Against the floor": times(ours / floor),
        }
