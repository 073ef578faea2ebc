"""Ctrl-C, SIGTERM and a lost terminal all stop a command in one way: it tidies up, then dies."""

import signal
import sys
import time
from typing import Any

_GRACE = 5.0  # seconds for tidying up, in which another signal does not cut that short
_MOMENT = 0.02


class Signals:
    """Turns each into KeyboardInterrupt, unless the caller had it ignored, as nohup does."""

    def __init__(self) -> None:
        self.received = 0
        self._raised_at = -_GRACE
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._interrupt)
        sys.unraisablehook = self._unraisable

    def _interrupt(self, number: int, _: object) -> None:
        self.received = number
        self._raise()

    def _raise(self) -> None:
        if time.monotonic() - self._raised_at >= _GRACE:
            self._raised_at = time.monotonic()
            raise KeyboardInterrupt

    def _unraisable(self, failure: Any) -> None:
        """Python drops an interrupt in a finaliser or a callback, so a timer raises it again."""
        if isinstance(failure.exc_value, KeyboardInterrupt):
            self._raised_at = time.monotonic() - _GRACE + _MOMENT  # not before this has returned
            signal.signal(signal.SIGALRM, lambda *_: self._raise())
            signal.setitimer(signal.ITIMER_REAL, 2 * _MOMENT)
        else:
            sys.__unraisablehook__(failure)

    def disarm(self) -> None:
        """From here on, a signal is only noted."""
        self._raised_at = float("inf")

    def die(self) -> None:
        """A shell's loop or script stops only if its command died of the signal."""
        signal.signal(self.received, signal.SIG_DFL)
        signal.raise_signal(self.received)
