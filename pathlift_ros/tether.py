"""Ties a process to the one that starts it, so that no node drives on with no one to stop it."""

import os

# The kernel sends the signal however the parent ends. The shell covers a parent that ended first.
_TETHER = ("setpriv", "--pdeathsig", "INT", "sh", "-c", 'test "$PPID" = "$0" && exec "$@"')


def tether() -> list[str]:
    """The words to put before a command. It gets Ctrl-C when the thread that starts it has gone."""
    return [*_TETHER, str(os.getpid())]
