import multiprocessing
import signal
import time

import pytest

from pathlift_core.common.parallel import Workers


def test_a_killed_worker_is_an_error_and_no_hang():
    with pytest.raises(OSError, match="worker process was killed"):
        list(Workers(workers=2).map(signal.raise_signal, [signal.SIGKILL] * 2))


def test_a_failed_job_ends_the_others():
    before = multiprocessing.active_children()
    with pytest.raises(ValueError, match="non-negative"):
        list(Workers(workers=2).map(time.sleep, [-1, 3600, 3600, 3600, 3600, 3600]))
    assert multiprocessing.active_children() == before
