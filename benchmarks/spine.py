"""Steps, batches and start-up, each beside a yardstick measured in the same run.

python benchmarks/spine.py
"""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from timing import least_times

from bestarm_gym import evaluate

STEPS = 50_000


def stepping(env, n_actions):
    """Random actions, with a reset at the end of each episode."""
    actions = np.random.default_rng(0).integers(n_actions, size=STEPS).tolist()

    def run():
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run


def steps():
    cases = {
        "default mode": {},
        "budget=1000": {"budget": 1000},
        "budget=60": {"budget": 60},
        "mode=sample": {"mode": "sample"},
    }
    envs = [gym.make("BestArm/Alpha-v0", n_arms=10, **arguments) for arguments in cases.values()]
    (cartpole, *ours), _ = least_times(
        stepping(gym.make("CartPole-v1"), 2), *(stepping(env, 10) for env in envs), rounds=21
    )
    print(f"CartPole-v1: {STEPS / cartpole:,.0f} steps/s")
    for name, seconds in zip(cases, ours, strict=True):
        print(f"10 arms, {name}: {cartpole / seconds:.1f} × CartPole-v1")


def prism(n_arms):
    return evaluate("prism", "alpha", {"n_arms": n_arms, "alpha": 1}, episodes=1)


def batches():
    rng = np.random.default_rng(0)
    (normals, small, large), _ = least_times(
        lambda: rng.standard_normal(12_000_000),
        lambda: prism(10**5),
        lambda: prism(10**6),
        rounds=5,
    )
    print(f"PRISM, a million arms, α = 1: {prism(10**6).mean_pulls:.2g} pulls in {large:.2f} s")
    print(f"  {large / normals:.1f} × drawing 12 million normal numbers")
    print(f"  {large / small:.1f} × its time on 100,000 arms")
    code = (
        "import bestarm_gym, re;"
        "bestarm_gym.evaluate('prism', 'alpha', {'n_arms': 10**6, 'alpha': 1}, episodes=1);"
        "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    if sys.platform == "linux":
        print(
            f"  {int(subprocess.check_output([sys.executable, '-c', code])) / 1024:.0f} MB at peak"
        )


def start_up():
    def running(*command):
        return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    _, (theirs, ours, helping) = least_times(
        running(sys.executable, "-c", "import gymnasium"),
        running(sys.executable, "-c", "import bestarm_gym"),
        running(Path(sys.executable).with_name("bestarm"), "--help"),
        rounds=15,
    )
    print(f"import bestarm_gym: {ours / theirs:.2f} × import gymnasium")
    print(f"bestarm --help: {helping:.2f} s")


if __name__ == "__main__":
    steps()
    batches()
    start_up()
