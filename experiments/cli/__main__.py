"""`python -m invmdp.experiments.cli` is the `invmdp` command."""

import sys

from . import main

sys.exit(main())
