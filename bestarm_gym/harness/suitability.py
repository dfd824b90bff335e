"""Whether an agent serves a problem, by its own declaration, and which agents do."""

import inspect
from collections.abc import Iterator
from contextlib import suppress

from bestarm_gym.feedback.registry import feedback_of
from bestarm_gym.harness.lookup import ConfiguredAgent, agent_names, get_agent
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.protocol.declaration import FIXED_BUDGET, FIXED_CONFIDENCE
from bestarm_gym.protocol.messages import Problem


class Unsuited(InputError):
    """Finding the agents that would serve loads them all, so it waits until this is shown."""

    def __init__(self, reason: str, problem: Problem) -> None:
        super().__init__(reason, problem)
        self.reason, self._problem = reason, problem

    def __str__(self) -> str:
        others = ", ".join(agents_serving(self._problem))
        return f"{self.reason} These serve this problem: {others}." if others else self.reason


def check_serves(agent: ConfiguredAgent, problem: Problem) -> None:
    if reason := objection(agent, problem):
        raise Unsuited(reason, problem)


def agents_serving(problem: Problem) -> Iterator[str]:
    for name in agent_names():
        with suppress(InputError):  # one broken package must not hide the rest
            if not objection(get_agent(name), problem):
                yield name


def objection(agent: ConfiguredAgent, problem: Problem) -> str | None:
    declared, name = agent.declaration, agent.name
    undeclared = not hasattr(agent.function, "declaration")
    if problem.question not in declared.questions:
        cure = (
            f' If it can, declare @agent(questions=["{problem.question}"]).' if undeclared else ""
        )
        served = " and ".join(declared.questions)
        return f"{name} answers question={served} only, not {problem.question}.{cure}"
    feedback = feedback_of(problem).name
    if feedback not in declared.feedback:
        is_generator = inspect.isgeneratorfunction(agent.function)
        may_declare = undeclared or (is_generator and name not in agent_names())
        cure = f' If it can, declare @agent(feedback=["{feedback}"]).' if may_declare else ""
        if problem.n_objectives and not is_generator and name not in agent_names():
            cure = " For several objectives, write a sampling rule as a VectorAgent."
        return f"{name} does not serve {feedback} feedback.{cure}"
    if declared.setting == FIXED_CONFIDENCE and problem.budget is not None:
        return (
            f"{name} is a fixed-confidence agent and cannot keep to a budget. "
            "Leave out budget, or choose a fixed-budget agent."
        )
    if declared.setting == FIXED_BUDGET and problem.budget is None:
        return f"{name} is a fixed-budget agent. Give the environment a budget."
    if problem.max_rounds is not None and hasattr(agent.function, "compiled_player"):
        return (
            f"{name} makes one pull a round, so it cannot keep to max_rounds. "
            "Leave out max_rounds, or choose an agent that pulls in batches."
        )
    if problem.noise == "items" and "items" not in declared.noises:
        cure = ' If it can, declare @agent(noises=["items"]).' if undeclared else ""
        return f"{name} does not serve shared items, which run out.{cure}"
    if problem.noise not in declared.noises:
        return f"{name} serves {' and '.join(declared.noises)} noise only, not {problem.noise}."
    if problem.features is None and "features" in declared.knowledge_for(
        problem, agent.all_options
    ):
        return f"{name} needs linear arms, and these have no features."
    return None
