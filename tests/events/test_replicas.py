from concurrent.futures import ThreadPoolExecutor

from tests.events.test_notifications import notifying, park
from tests.events.test_polls import polling, primed, ticket
from tests.support.events import KEY, deliver, drain, lease, reply
from tests.support.postgres import replica
from tests.support.programs import eventually


def test_two_controllers_wake_and_notify_once(unstarted, postgres):
    tickets = [ticket(1)]
    unstarted.database_options = ["--database", postgres.new_database()]
    unstarted.deposit("helpdesk", "webhook", KEY, unstarted.target.url)
    one = notifying(polling(unstarted, tickets))
    one.token("support")
    two = replica(one, "two")
    try:
        two.start()
        primed(one)
        approval = park(two, "Hello")
        tickets.append(ticket(2))
        with ThreadPoolExecutor(8) as pool:
            waiting = pool.submit(lease, two, wait=30)
            deliver(one, reply("Through the other"))
            assert waiting.result()["title"] == "Through the other"
            answers = pool.map(lambda world: deliver(world, reply()).json()["status"], [one, two] * 4)
        assert sorted(answers) == ["accepted"] + ["duplicate"] * 7
        assert lease(two, "triage", wait=30)["title"] == "Ticket 2"
        eventually(lambda: one.record(action="chat.post", status="ok"))
        asked = len(one.target.requests)
        eventually(lambda: len(one.target.requests) > asked + 2)
        assert (len(drain(one)), drain(one, "triage")) == (1, [])
        [message] = [request.json for request in one.target.requests if request.method == "POST"]
        assert message["url"].endswith(approval)
    finally:
        two.stop(kill=True)
    assert "Traceback" not in two.log
