"""A run waits by the clock that it is given."""

import pytest

from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.core.times import Clock
from kubectl_pool.operations.write.run import Run
from kubectl_pool.operations.write.stop import Stop


class SimulatedClock(Clock):
    seconds = 0.0

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += max(seconds, 1e-6)


def test_a_server_that_stays_away_is_tried_until_the_deadline_and_mentioned_once():
    clock, told = SimulatedClock(), []

    def unreachable():
        raise ClusterError("no answer")

    with pytest.raises(ClusterError):
        Run(Stop(), told.append, clock).deadline(3600).retry(unreachable)
    assert (3600 < clock.seconds < 3603, told) == (True, ["trying again: no answer"])
