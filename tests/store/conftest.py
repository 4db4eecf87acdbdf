import contextlib

import pytest

from tests.support.postgres import replica
from tests.support.relay import Relay
from tests.support.stores import BUSY_AGENT


class Cluster:
    """Controllers on one PostgreSQL database. `first` is not started yet."""

    def __init__(self, first, url, stack):
        self.first = first
        self._stack = stack
        self._count = 0
        self.use(url)
        first.write(BUSY_AGENT)

    def use(self, url):
        self.url = url
        self.first.database_options = ["--database", url]

    def start(self, **limits):
        self.first.env |= {f"REMIT_LIMIT_{name.upper()}": str(value) for name, value in limits.items()}
        self.first.start().token("support")
        return self.first

    def add(self, relay=None):
        self._count += 1
        other = replica(self.first, f"replica-{self._count}")
        other.database_options = ["--database", relay.url if relay else self.url]
        self._stack.callback(_stop, other)
        return other.start()

    def relay(self):
        return self._stack.enter_context(contextlib.closing(Relay(self.url)))


def _stop(world):
    world.stop(kill=True)
    print(world.log)
    assert "Traceback" not in world.log


@pytest.fixture
def cluster(unstarted, postgres):
    with contextlib.ExitStack() as stack:
        yield Cluster(unstarted, postgres.new_database(), stack)
