import asyncio

from remit.policy.people import Operator
from remit.server.controller import Options, open_controller
from tests.support.proposing import ROLE


def test_a_key_is_raised_once_and_not_again_after_a_rejection(unstarted):
    unstarted.commit()
    role = unstarted.read(ROLE).encode()

    async def scenario():
        async with open_controller(Options(unstarted.source, unstarted.state, "main", "", 0, 3600, None)) as controller:
            await controller.reconciler.sync()
            proposals, ada = controller.proposals, Operator("ada", "admin", controller.reconciler.deployment.config)

            def propose(key, line):
                files = {ROLE: role + line, "roles/spare.yaml": line}
                return proposals.propose(files, author="remit", title="Grow", rationale="", system="helpdesk", key=key)

            first, twin = await asyncio.gather(propose("a", b"# 1\n"), propose("a", b"# 2\n"))
            assert first == twin
            await proposals.reject(ada, first["proposal"], "No.")
            assert await propose("a", b"# 3\n") == first

            second = await propose("b", b"# 4\n")
            assert (await proposals.accept(ada, second["proposal"], second["commit"]))["active"]
            await propose("b", b"# 5\n")
            return [(each["key"], each["status"], each["reason"]) for each in await proposals.history(author="remit")]

    assert asyncio.run(scenario()) == [("a", "rejected", "No."), ("b", "accepted", None), ("b", "open", None)]
    assert unstarted.read("roles/spare.yaml") == "# 4\n"
