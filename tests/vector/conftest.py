import pytest


@pytest.fixture(scope="session")
def table_arguments(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "yields.csv"
    rewards = {"a": [0, 1, 1, 5], "b": [3, 4, 4, 5, 5], "c": [0, 0, 2]}
    rows = [f"{arm},{reward}" for arm in rewards for reward in rewards[arm]]
    path.write_text("\n".join(["arm,reward", *rows]))
    return {"path": str(path), "arm": "arm", "reward": "reward"}
