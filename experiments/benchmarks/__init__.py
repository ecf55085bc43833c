"""`invmdp bench`: each feature timed beside its peer, on a small and a ten times larger input."""

from collections.abc import Iterable

from ..cases import Case, Row, Seeds
from ..runs.run import Run
from . import commands, stepping, tabular


def _learners(run: Run, seeds: Seeds) -> Iterable[Row]:
    from .learners import lightning_overhead

    return lightning_overhead(run, seeds)


CASES: dict[str, Case] = {
    "collect": stepping.collecting,
    "act": stepping.acting,
    "simulator": stepping.simulating,
    "count": tabular.counting,
    "goal-query": tabular.goal_queries,
    "goal-policy": tabular.goal_policies,
    "first-action": tabular.first_actions,
    "learners": _learners,
    "help": commands.help_text,
    "commands": commands.whole_commands,
}
