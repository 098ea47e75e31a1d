"""Waiting for conditions, never for a length of time."""

import time

DEADLINE = 60.0  # Seconds. Only a failing test waits this long.


def wait_until(condition, what="the condition", timeout=DEADLINE):
    """Returns the first true value of `condition()`, or fails, naming `what` was awaited."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}")
        time.sleep(0.005)
    return value
