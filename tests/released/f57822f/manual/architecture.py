from dataclasses import replace

import invmdp
from invmdp.models.inverse.counts import fit_counts
from invmdp.models.inverse.protocol import INVERSE_MODELS


def fit_cautious(pairs, context):
    return fit_counts(replace(pairs, labelled=pairs.labelled * (pairs.labelled > 1)))


INVERSE_MODELS.register("cautious", "__main__:fit_cautious")
agent = invmdp.train_planner("CliffWalking-v1", model="cautious")
print(agent.plan(36).actions)
