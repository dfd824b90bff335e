import json
import zipfile
from pathlib import Path

import gymnasium as gym
import pytest
from stable_baselines3 import PPO

from bestarm_gym import InputError, evaluate

PROBLEM = {"alpha": [0.3, 0.6], "pull_cost": 0.002}


def rewritten(source, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile("changed.zip", "w") as new:
        data = json.loads(old.read("data"))
        change(data)
        new.writestr("data", json.dumps(data))
        new.writestr("policy.pth", old.read("policy.pth"))
    return "changed.zip"


def test_a_policy_of_the_first_release_still_plays_well(kept_policy):
    """Stopping at once loses about 0.5, and top-two with a tuned posterior threshold about 0.11."""
    result = evaluate(kept_policy, "alpha", PROBLEM, episodes=2000)
    assert result.error_rate + 0.002 * result.mean_pulls < 0.11 + 3 * 0.2 / 2000**0.5
    assert evaluate(kept_policy, "sparse", {"n_arms": 37}, episodes=50).success_rate > 0.5


def test_stable_baselines3_still_loads_it(kept_policy):
    env = gym.make("bestarm_gym:BestArm/Alpha-v0", observation="features", warm_start=True)
    model = PPO.load(kept_policy, env)
    assert model.predict(env.reset(seed=0)[0])[0] in env.action_space


def test_our_files_are_read_without_unpickling(kept_policy):
    def spoil(data):
        for entry in data.values():
            if isinstance(entry, dict) and ":serialized:" in entry:
                entry[":serialized:"] = ""

    assert evaluate(rewritten(kept_policy, spoil), "alpha", episodes=5).unfinished == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data["bestarm_training"].update(format=2), r"format 2.*Upgrade"),
        (lambda data: data["bestarm_training"].pop("mode"), "not a whole"),
    ],
)
def test_a_newer_or_damaged_record_is_refused(kept_policy, change, message):
    with pytest.raises(InputError, match=message):
        evaluate(rewritten(kept_policy, change), "alpha")


def test_other_files_are_refused(kept_policy):
    Path("cut.zip").write_bytes(kept_policy.read_bytes()[:5000])
    zipfile.ZipFile("empty.zip", "w").close()
    for name in ("cut.zip", "empty.zip"):
        with pytest.raises(InputError, match="not a whole Stable-Baselines3 model"):
            evaluate(name, "alpha")
    with pytest.raises(InputError, match=r"Cannot read 'absent\.zip'"):
        evaluate("absent.zip", "alpha")
