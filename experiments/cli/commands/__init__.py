"""One module a command, each with an `Options` dataclass and `execute`."""

COMMANDS = {
    "plan": "explore, learn, infer, then play episodes towards the goal",
    "label": "name the actions behind a recording that has none",
    "infer": "dynamics and a uniqueness verdict from given inverse models",
    "skills": "discover skills: inferred, or by VIC or DIAYN",
    "abstract": "learn an abstraction: EX-BMDP or a homomorphism",
    "control": "train the homomorphic actor-critic",
    "collect": "save experience",
    "reproduce": "measure the published results",
    "bench": "time each feature beside its peer",
}
