"""The method `inferred`: skills are planned in the inferred dynamics."""

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ...envs.factory import draws_new_layouts
from ...skills.inferred.repertoire import InferredSkills
from ...skills.rollouts import Starts
from .settings import Discovery, SkillRequest, Table

_MOST_NEW_STARTS = 0.75
"""If a larger share of resets give a new start, there are too many layouts to explore."""


def discover(request: SkillRequest) -> Discovery:
    settings, source = request.settings, request.source
    if settings.published or settings.in_model:
        raise InvmdpError("`published` and `in_model` are for neural skills; add `method=diayn`")
    if (
        source.envs
        and draws_new_layouts(source.env)
        and Starts(source.env, 0).variety > _MOST_NEW_STARTS
    ):
        raise InvmdpError(
            "nearly every reset of this env draws a new layout, and inferred skills belong to one; "
            "pin it with `layout`, or use `method=diayn`"
        )
    table, horizon = request.learn_table()
    skills = restore({"horizon": horizon, "count": settings.skills}, table)
    skills.repertoire(int(table.world.starts.argmax()))
    return Discovery(skills, table.world.env_steps, table)


def restore(tree: Tree, table: Table | None) -> InferredSkills:
    if table is None:
        raise InvmdpError("these inferred skills have no world; discover them anew")
    return InferredSkills(table.world.dynamics, tree["horizon"], tree["count"], table.outcomes)
