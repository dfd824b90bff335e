"""`Policy`: what it brings, what it is given, and batches."""

import tracemalloc
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

from bestarm_gym import Arms, InputError, Policy, evaluate, play
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.harness.preparing import prepare
from bestarm_gym.studies import run_study

K = 4
STOP = {"n_arms": K, "offset": 0, "mode": "stop", "observation": "last"}


def rows(agent, env, arguments, episodes=40, **options):
    frame = evaluate(agent, env, arguments, episodes=episodes, **options).to_frame()
    return frame.drop(columns="seconds")


def least_pulled(seen, masks):
    """For one episode or many. It stops, or answers arm 0, only when it may not pull."""
    counts = np.where(masks[..., :K], seen[..., K : 2 * K], np.inf)
    return np.where(masks[..., :K].any(-1), counts.argmin(-1), K)


class Memory(NamedTuple):
    total: np.ndarray
    parts: dict


def patient(seen, memory):
    """It goes round the arms until their rewards add up to 5, so episodes differ in length."""
    total, parts = memory or Memory(0 * seen[..., -1], {"step": 0})
    total = total + seen[..., -1]
    action = np.where(total > 5, K, parts["step"] % K)
    return action, Memory(total, {"step": parts["step"] + 1})


class Patient:
    def reset(self):
        self.total, self.step = 0, -1

    def __call__(self, seen):
        self.total, self.step = self.total + seen[..., -1], self.step + 1
        return np.where(self.total > 5, K, self.step % K)


def uniform_noise(rng):
    noise = lambda rng, means: means + rng.uniform(-1, 1, len(means))  # noqa: E731
    return Arms(rng.permutation(K) / 2, noise=noise, sigma=1)


def varied(rng):
    return Arms(rng.permutation(K) / 2, sigma=rng.uniform(0.2, 0.6))


def questions(rng):
    return Arms(rng.random((K, 6)) * [[1], [0.8], [0.5], [0.2]], noise="items", bounds=(0, 1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("function", [patient, Patient()], ids=["given", "its own"])
def test_memory_follows_each_episode_singly_and_in_a_batch(function):
    env, pulls = gym.make("bestarm_gym:BestArm/Alpha-v1", **STOP), []
    for episode in range(40):
        env.reset(seed=0, options={"episode": episode})
        total = step = 0
        while total <= 5:
            total, step = total + env.step(step % K)[0][-1], step + 1
        pulls.append(step)
    assert len(set(pulls)) > 5
    for batched in (False, True):
        policy = Policy(function, batched=batched)
        assert rows(policy, "alpha", STOP)["pulls"].tolist() == pulls
        assert play(policy, env, seed=0).pulls == pulls[0]


@pytest.mark.parametrize(
    ("env", "arguments"),
    [
        ("alpha", {"n_arms": K, "mode": "answer", "budget": 9}),
        ("alpha", {"n_arms": K, "budget": 12, "checkpoints": [2, 7, 12], "warm_start": True}),
        ("alpha", {"n_arms": K, "mode": "sample", "noise": "bernoulli", "max_steps": 150}),
        ("alpha", {"n_arms": K, "mode": "sample", "question": "top-k", "k": 2, "sigma": 0.1}),
        ("alpha", {"n_arms": K, "budget": 12, "question": "above", "level": 0.5, "offset": 1}),
        (
            "linear",
            {"features": [[1, 0], [0, 1], [1, 1], [-1, 0]], "theta": [1, 1], "mode": "sample"},
        ),
        (uniform_noise, {"budget": 12, "checkpoints": [5]}),
        (varied, {"mode": "sample", "threshold": "heuristic"}),
        (questions, {"mode": "stop"}),
    ],
)
def test_a_batch_plays_the_very_episodes_of_single_steps(env, arguments):
    task = make_task(env, arguments)
    singly, together = (
        [
            repr(row._replace(seconds=0))
            for row in prepare(Policy(least_pulled, batched=batched), task).player.play(
                task, 1, range(12), None
            )
        ]
        for batched in (False, True)
    )
    assert together == singly
    assert any("'finished'" in row for row in singly)


@pytest.mark.parametrize("batched", [False, True])
def test_parameters_with_a_default_are_given_too(batched):
    def act(seen, masks=None, memory=None):
        steps = memory or 0
        return masks.argmax(-1) + (K if steps == 3 else 0), steps + 1

    assert evaluate(Policy(act, batched=batched), "alpha", STOP, episodes=5).mean_pulls == 3


def test_a_batch_of_large_episodes_takes_bounded_memory():
    def table(rng):
        return Arms(rng.random((K, 100_000)), noise="items", bounds=(0, 1))  # 3.2 MB each

    policy = Policy(lambda seen: np.zeros(len(seen), int), mode="sample", batched=True)
    evaluate(policy, questions, {"budget": 5}, episodes=1)  # compiles
    tracemalloc.start()
    evaluate(policy, table, {"budget": 5}, episodes=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200e6  # 256 episodes would take 1 GB


@pytest.mark.parametrize("batched", [False, True])
def test_a_familys_fault_is_not_blamed_on_the_policy(batched):
    def broken(rng):
        calls = iter(range(3))
        return Arms(np.arange(K), noise=lambda rng, means: means + next(calls), sigma=1)

    with pytest.raises(InputError, match="StopIteration"):
        evaluate(Policy(least_pulled, batched=batched), broken, {"budget": 10**6}, episodes=1)


def test_random_draws_do_not_depend_on_jobs_or_on_the_other_episodes():
    policy = Policy(lambda seen: np.random.randint(K + 1, size=len(seen)), batched=True)  # noqa: NPY002
    whole = rows(policy, "alpha", STOP, episodes=600)
    assert whole.equals(rows(policy, "alpha", STOP, episodes=600, jobs=2))
    assert whole["pulls"][:3].equals(rows(policy, "alpha", STOP, episodes=3)["pulls"])
    assert whole["pulls"][:256].tolist() != whole["pulls"][256:512].tolist()


@pytest.mark.filterwarnings("ignore:.*gave no answer")
@pytest.mark.parametrize(
    ("bad", "reason"),
    [(np.nan, "not nan"), (0.5, "not 0.5"), (-1, "not -1"), (None, "not None"), ("a", "not 'a'"),
     (2**70, "an integer from 0 to 7"), (0, "past the budget")],
)  # fmt: skip
def test_a_bad_action_fails_only_its_own_episode(bad, reason):
    def act(seen):
        """After its one pull it answers, or does something bad if that pull was above 0.5."""
        return [0 if not row[K] else bad if row[0] > 0.5 else K for row in seen]

    problem = {"n_arms": K, "offset": 0, "mode": "answer", "budget": 1}
    env = gym.make("bestarm_gym:BestArm/Alpha-v1", **problem)
    high = [env.reset(seed=None if i else 0) and env.step(0)[0][0] > 0.5 for i in range(30)]
    result = evaluate(Policy(act, batched=True), "alpha", problem, episodes=30)
    assert (result.to_frame()["status"] == "failed").tolist() == high
    assert 0 < sum(high) < 30
    assert reason in result.first_reason


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        (lambda seen: np.zeros((len(seen), 1), int), r"of shape \(256,\), not shape \(256, 1\)"),
        (lambda seen: 0, "one action a row"),
        (lambda seen, hidden=None: (seen[:, 0], seen), "name its parameter memory"),
        (lambda seen: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_call_that_goes_wrong_fails_the_episodes_in_it(act, reason):
    with pytest.warns(UserWarning, match=reason):
        result = evaluate(Policy(act, batched=True), "alpha", STOP)
    assert result.failed == result.episodes


def test_episodes_that_ended_before_a_fault_are_kept():
    def act(seen, memory):
        stop = seen[:, -1] > 0.5
        return np.where(stop, K, 0), np.zeros((1, len(seen), 3))  # as an LSTM's state is laid out

    with pytest.warns(UserWarning, match="a row for each episode on its first axis"):
        frame = rows(Policy(act, batched=True), "alpha", STOP)
    assert set(frame["status"]) == {"finished", "failed"}


def test_policies_with_different_needs_share_a_study():
    def in_one_batch(seen):
        done = seen["counts"].any()
        return {
            "pulls": np.full(K, 0 if done else 3),
            "answer": seen["means"].argmax() if done else K,
        }

    agents = [
        Policy(patient, mode="stop", observation="last", name="patient", batched=True),
        Policy(least_pulled, mode="sample", name="even"),
        Policy(in_one_batch, mode="batch"),
    ]
    study = {"environments": [{"env": "alpha", "n_arms": K, "budget": 12}], "agents": agents}
    frame = run_study(study, "results.db", episodes=10).summary()
    assert frame["agent"].tolist() == ["patient", "even", "in_one_batch"]
    assert (frame["failed"] == 0).all()


def test_what_a_problem_cannot_have_is_refused_before_the_run():
    top_two = {"question": "top-k", "k": 2}
    with pytest.raises(InputError, match="needs mode=answer, which this problem cannot have"):
        evaluate(Policy(least_pulled, mode="answer"), "alpha", top_two)
    with pytest.raises(InputError, match="leave batched and batch_size out"):
        evaluate(Policy(least_pulled, batched=True), "alpha", {"mode": "batch"})
    with pytest.raises(InputError, match="Did you mean 'sample'"):
        Policy(least_pulled, mode="sampel")


@pytest.mark.parametrize(
    ("env", "arguments", "guarantee"),
    [(varied, {}, "proven"), (varied, {"budget": 9}, None), (questions, {}, "heuristic")],
)
def test_a_policy_claims_what_the_test_promises(env, arguments, guarantee):
    policy = Policy(least_pulled, mode="sample", batched=True)
    assert prepare(policy, make_task(env, arguments)).traits.guarantee == guarantee
