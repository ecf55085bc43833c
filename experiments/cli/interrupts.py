"""Stopping at a signal, with time left to save."""

import math
import signal
import time

_SAVING_SECONDS = 5.0
"""Time for a checkpoint to be written. A signal after that is meant, and stops at once."""


def interrupt_on(*numbers: signal.Signals) -> None:
    """Raise `KeyboardInterrupt` at these signals, but not again while the first one's run saves.

    One Ctrl-C can arrive twice, from the terminal and from whatever started the process.
    """
    last = -math.inf

    def interrupt(_number: int, _frame: object) -> None:
        nonlocal last
        if (now := time.monotonic()) - last > _SAVING_SECONDS:
            last = now
            raise KeyboardInterrupt

    for number in numbers:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
