"""DHPG: an actor-critic that learns a continuous MDP homomorphism beside its policy.

It learns a state map f and an action map g_s, and its actor climbs both Q(s, a) and the abstract
critic Q̄(f(s), g_s(a)) (Rezaei-Shoshtari et al., 2022, https://arxiv.org/abs/2209.07364). Start
reading at `learner.py`. `docs/departures.md` lists what differs from the paper.
"""
