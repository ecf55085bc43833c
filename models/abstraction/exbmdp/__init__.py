"""Learning the controlled state of an exogenous block MDP (EX-BMDP).

The hidden state is (s, e). Actions move s, the distractor e moves by itself, and an observation x
is drawn given both (Efroni et al., 2022, https://arxiv.org/abs/2110.08847). The aim is an encoder f
with f(x) = s. Start reading at `learner.py`. A frame is one observation, and a labelling gives each
frame a state.
"""
