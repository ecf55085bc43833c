"""The EX-BMDP benchmarks of ACDF and STEEL, all under the default settings, and their controls."""

from functools import partial

from ...cases import Case
from . import benchmarks, controls, verdicts

CASES: dict[str, Case] = {
    "tables": benchmarks.tables,
    "ac-state": controls.objectives_on_tables,
    "factored": controls.factored,
    "mazes": partial(benchmarks.plans, "NineMazes", 5_000),
    "mixed": partial(benchmarks.plans, "NineMazesMixed", 20_000),
    "track": partial(benchmarks.plans, "PeriodicTrack", 5_000),
    "lock": partial(benchmarks.plans, "CombinationLock", 20_000),
    "slip": partial(benchmarks.plans, "NineMazes", 50_000, slip=0.1),
    "controls": controls.rivals,
    "minigrid": benchmarks.minigrid,
    "shaky": partial(benchmarks.nonlinear, "ShakyMaze"),
    "lamp": partial(benchmarks.nonlinear, "HiddenLamp", start=0),
    "orbit": partial(benchmarks.nonlinear, "Orbit"),
    "beacons": partial(benchmarks.nonlinear, "Beacons"),
    "cut": verdicts.cut_budgets,
    "no-control": verdicts.no_control,
}
