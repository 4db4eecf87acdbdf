import time
from datetime import UTC, datetime

import pytest

from remit.config.agents import AgentFile
from remit.events.schedules import next_time
from tests.support.events import drain, lease


@pytest.mark.parametrize(
    ("schedule", "zone", "after", "expected"),
    [
        ("0 8 * * MON", "UTC", "2027-01-04T08:00", "2027-01-11T08:00"),
        ("0 8 * * MON", "Asia/Kolkata", "2027-01-04T00:00", "2027-01-04T02:30"),
        ("0 8 * * *", "Europe/Berlin", "2027-03-27T07:00", "2027-03-28T06:00"),
        # Half past two does not exist on this day, and comes twice on the next two.
        ("30 2 * * *", "Europe/Berlin", "2027-03-27T12:00", "2027-03-28T01:00"),
        ("30 2 * * *", "Europe/Berlin", "2027-10-31T00:30", "2027-11-01T01:30"),
        ("30 2 * * *", "Europe/Berlin", "2027-10-31T01:10", "2027-11-01T01:30"),
    ],
)
def test_the_next_time_follows_the_agents_clock(schedule, zone, after, expected):
    after, expected = (datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() for text in (after, expected))
    assert next_time(AgentFile(schedule=schedule, timezone=zone), after) == expected


def test_a_schedule_wakes_and_times_that_nobody_handled_make_one_wakeup(unstarted):
    every_second = {"schedule": "* * * * * *", "timezone": "Asia/Tokyo"}
    unstarted.write({"agents/clock.yaml": every_second, "agents/yearly.yaml": {"schedule": "0 0 29 2 *"}})
    world = unstarted.start()
    wakeup = lease(world, "clock", wait=30)
    assert (wakeup["event"], wakeup["payload"]["due"][-6:]) == ("remit.schedule", "+09:00")
    world.restart(kill=True)
    time.sleep(2)  # Two more times pass.
    world.apply({"agents/clock.yaml": {"title": "No schedule"}})
    assert len(drain(world, "clock")) == 1
    assert lease(world, "yearly") is None
