import resource

import pytest

from tests.support.programs import eventually


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
def test_promise_4_no_record_no_action(world):
    assert world.call("helpdesk.get_ticket", {"id": 1})["status"] == "ok"
    resource.prlimit(world.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    for call in (("helpdesk.get_ticket", {"id": 2}), ("helpdesk.close_ticket", {"id": 2})):
        assert world.call(*call)["status"] == "unavailable"
    assert len(world.target.requests) == 1
    resource.prlimit(world.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    eventually(lambda: world.call("helpdesk.close_ticket", {"id": 3})["status"] == "ok")
    assert [(item["params"]["id"], item["status"]) for item in world.record()] == [(1, "ok"), (3, "ok")]
