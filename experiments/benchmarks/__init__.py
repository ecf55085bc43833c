"""`invmdp bench`: each feature timed beside its peer, on a small and a ten times larger input."""

from ..cases import Case
from . import commands, learners, stepping, tabular

CASES: dict[str, Case] = {
    "collect": stepping.collecting,
    "act": stepping.acting,
    "simulator": stepping.simulating,
    "count": tabular.counting,
    "goal-query": tabular.goal_queries,
    "goal-policy": tabular.goal_policies,
    "first-action": tabular.first_actions,
    "learners": learners.lightning_overhead,
    "help": commands.help_text,
    "commands": commands.whole_commands,
}
