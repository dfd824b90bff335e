"""Studies: many agents on many environments, kept in one file that survives crashes."""

from bestarm_gym.studies.results import StudyResults, load_results
from bestarm_gym.studies.running import run_study

__all__ = ["StudyResults", "load_results", "run_study"]
