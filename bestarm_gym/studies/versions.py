"""The versions of what produced a run's numbers."""

import platform
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata

import numpy as np

from bestarm_gym import __version__


def deciding_versions() -> dict[str, str]:
    """Those that can change any episode: NumPy does not promise the same draws for ever."""
    return {"bestarm-gym": __version__, "numpy": np.__version__}


def all_versions() -> dict[str, str]:
    versions = {**deciding_versions(), "python": platform.python_version()}
    packages = ["scipy", "gymnasium", "numba"]
    packages += ["torch", "stable-baselines3"] * ("stable_baselines3" in sys.modules)
    packages += [
        point.dist.name for point in metadata.entry_points(group="bestarm.agents") if point.dist
    ]
    for package in packages:
        with suppress(metadata.PackageNotFoundError):
            if package not in versions:
                versions[package] = metadata.version(package)
    return versions


def differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    """Such as "numpy 2.1.0 (here 2.2.0)"."""
    return [
        f"{package} {theirs[package]} (here {version})"
        for package, version in ours.items()
        if theirs.get(package, version) != version
    ]
