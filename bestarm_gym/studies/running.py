"""Running a study into its results file."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bestarm_gym.display.progress import progress_bar
from bestarm_gym.harness.evaluation import loss_report
from bestarm_gym.harness.workers.executors import Executor, local_executor
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.inputs.notation import typed_path
from bestarm_gym.studies.changes import Comparison
from bestarm_gym.studies.continuing import read_beginning
from bestarm_gym.studies.decisions import decide
from bestarm_gym.studies.definitions import read_definition
from bestarm_gym.studies.pending import PendingEpisodes
from bestarm_gym.studies.plan import Plan, plan
from bestarm_gym.studies.registration import register_run, register_study
from bestarm_gym.studies.results import StudyResults
from bestarm_gym.studies.scheduler import deliveries
from bestarm_gym.studies.store.contents import Pair, Stored, read_stored
from bestarm_gym.studies.store.database import changing, for_writing
from bestarm_gym.studies.store.records import Records, read_records
from bestarm_gym.studies.study import Study, make_study
from bestarm_gym.studies.versions import deciding_versions, differences


@dataclass(frozen=True)
class Outcome:
    """What a run leaves."""

    stored: Stored
    """All that the file holds now."""
    pairs: Sequence[Pair]
    """The pairs that this run was about."""
    new_episodes: int


def run_study(
    study: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] = "results.db",
    *,
    agents: Sequence[Any] | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    timeout: float | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    replace: bool = False,
    keep: bool = False,
    progress: bool | None = None,
) -> StudyResults:
    """Run the episodes of a study that `out` does not hold yet, and return all that it holds.

    Args:
        study: A suite's name, the path of a TOML file, or a dictionary with the same keys.
        out: The results file. Episodes are stored as they end, so running again resumes.
        agents: In place of the study's own. Each is whatever `evaluate` takes, text such as
            "prism,calibrate=false", or a dictionary as in a study file.
        episodes: In place of the study's own, for every environment.
        seed: In place of the study's own.
        timeout: Seconds an episode, in place of the study's own.
        jobs: The number of processes, or -1 for one on each core. It changes no row.
        scheduler: The address of a Dask scheduler, to run on its workers instead.
        replace: Discard the stored episodes of an agent or an environment that has changed.
            Without it, such a change is refused. It also plays again every episode that failed
            or ran out of time.
        keep: Go on with the stored episodes of an agent or a family that was edited, where none of
            those that were played again differs and there was no time to play them all.
        progress: Whether to show a bar. By default a terminal gets one.

    Returns:
        The results of every pair in the file. Warnings tell of lost episodes, and of agents that
        cannot serve some environment.

    Example:
        >>> import tempfile
        >>> study = {"environments": ["sparse"], "agents": ["sieve"]}
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     results = run_study(study, f"{folder}/results.db", episodes=5)
        >>> results["sparse", "sieve"].episodes
        5
    """
    overrides = {"agents": agents, "episodes": episodes, "seed": seed, "timeout": timeout}
    outcome = carry_out(
        make_study(read_definition(study), overrides),
        Path(out),
        jobs=jobs,
        scheduler=scheduler,
        replace=replace,
        keep=keep,
        progress=progress,
        note=warnings.warn,
    )
    return StudyResults(outcome.stored)


def carry_out(
    study: Study,
    out: Path,
    *,
    jobs: int,
    scheduler: str | None,
    replace: bool,
    keep: bool,
    progress: bool | None,
    note: Callable[[str], None],
) -> Outcome:
    """Run a study as `run_study` does, and tell `note` whatever the user should hear."""
    out = typed_path(out)
    replace = checks.flag("replace", replace)
    keep = checks.flag("keep", keep)
    planned = plan(study, read_beginning(out))
    for text in planned.notes:
        note(text)

    with _executor(jobs, scheduler, note) as executor, for_writing(out) as database:
        with changing(database, out):  # one transaction, so a refusal leaves the file as it was
            register_study(database, out, study)
            records = read_records(database, out)
            findings = Comparison(database, planned, records).carry_out(executor)
            decision = decide(findings, planned, records, out, replace=replace, keep=keep)
            ids = register_run(database, planned, decision)
            leftovers = _leftovers(planned, read_records(database, out), out)
        for text in [*decision.notes, *leftovers]:
            note(text)

        pending = PendingEpisodes(database, planned, ids, retry_lost=replace)
        new_episodes = 0
        with progress_bar(study.name, len(pending), progress) as advance:
            for batch in deliveries(pending.work(), executor):
                count = pending.store(batch)
                advance(count)
                new_episodes += count
        stored = read_stored(database, out)

    pair_ids = set(ids.pairs.values())
    pairs = [pair for pair in stored.pairs if pair.id in pair_ids]
    for text in _troubles(pairs):
        note(text)
    return Outcome(stored, pairs, new_episodes)


def _executor(
    jobs: int, scheduler: str | None, note: Callable[[str], None]
) -> AbstractContextManager[Executor]:
    if scheduler is None:
        return local_executor(jobs, isolate=True)
    if jobs != 1:
        raise InputError("A cluster's workers decide how many episodes run. Leave out jobs.")
    from bestarm_gym.studies.cluster import cluster_executor  # loads Dask

    return cluster_executor(scheduler, note)


def _leftovers(planned: Plan, records: Records, out: Path) -> list[str]:
    """Tell of what the file keeps from earlier runs and this run could not have made."""
    notes = []
    dropped = len(records.environments) - len(planned.environments)
    if dropped:
        notes.append(
            f"The study no longer has {dropped:,} of the environments in {out}. "
            "They are kept, and reported with the rest."
        )
    versions = deciding_versions()
    others = {other for run in records.runs for other in differences(versions, run.versions)}
    if others:
        notes.append(
            f"Earlier runs into {out} used {', '.join(sorted(others))}. "
            "Their episodes are kept, and each records its versions."
        )
    return notes


def _troubles(pairs: Sequence[Pair]) -> list[str]:
    """Tell of skipped pairs and lost episodes, in at most two notes an agent."""
    by_agent: dict[str, list[Pair]] = {}
    for pair in pairs:
        by_agent.setdefault(pair.agent, []).append(pair)
    notes = []
    for own in by_agent.values():
        skipped = [pair for pair in own if pair.skipped]
        if skipped:
            causes = [str(pair.skipped).partition(". ")[0].removesuffix(".") for pair in skipped]
            cause = "; ".join(list(dict.fromkeys(causes))[:3])
            notes.append(f"Skipped on {len(skipped):,} of {len(own):,} environments: {cause}.")
        with_losses = [pair for pair in own if pair.result and pair.result.cut_off]
        if with_losses:
            notes.append(_losses(with_losses))
    return notes


def _losses(pairs: Sequence[Pair]) -> str:
    """Describe the first of an agent's pairs with lost episodes. The report lists them all."""
    first = pairs[0]
    assert first.result is not None
    place = f"On {checks.shown(first.environment.name)}"
    if len(pairs) > 1:
        place += f" (and on {len(pairs) - 1:,} more)"
    text = f"{place}, {loss_report(first.result, first.episodes)}".rstrip()
    if first.result.failed:
        text += "\nTo play failed episodes again, use --replace (replace=True)."
    return text
