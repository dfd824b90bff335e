from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def kept_policy():
    """Made by release 0.1.0: `bestarm train alpha alpha=0.3,0.6 pull_cost=0.002`."""
    return Path(__file__).parents[1] / "fixtures" / "policy-v1.zip"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
