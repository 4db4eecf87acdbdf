"""The console's pages, from the request to the last byte of HTML."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import httpx

from benchmarks import busy_site
from benchmarks.timing import Figure, at_both_sizes, expect, timed

TITLE = "The console's pages"


def measure(folder: Path, seconds: int) -> Iterator[dict[str, object]]:
    return at_both_sizes(busy_site.USUAL, partial(_figures, folder))


def _figures(folder: Path, factor: int) -> Iterator[Figure]:
    with busy_site.serving(folder, factor) as (site, _), httpx.Client(base_url=site.url, trust_env=False) as browser:
        form = {"do": "token", "token": site.env["REMIT_TOKEN"]}
        expect(browser.post("/sign-in", data=form, headers={"Origin": site.url}).status_code, 303)
        commit, approval = site.admin.get("/v1/status")["active"], site.admin.get("/v1/inbox")[0]["id"]
        call = site.admin.get("/v1/log", agent="agent-77", limit=1)[0]["id"]
        pages = {
            "Inbox": ("/", approval),
            "Inbox, searched": ("/inbox?find=agent-17", "helpdesk.refund"),
            "An approval": (f"/inbox/{approval}", "900"),
            "Agents": ("/agents", "agent-0"),
            "An agent, with its work record": ("/agents/agent-77", "helpdesk.get_ticket"),
            "Record": ("/record", "helpdesk.refund"),
            "Record, for one agent": ("/record?agent=agent-77", call),
            "Record, for a status that no call has": ("/record?status=unknown", "Nothing matches"),
            "A call": (f"/record/{call}", "agent-77"),
            "The commit that added every agent": (f"/commits/{commit}", "agents/agent-0.yaml"),
            "Systems": ("/systems", "helpdesk"),
            "Tokens": ("/tokens", "agent-17"),
            "Status": ("/status", commit[:7]),
        }

        def shows(path: str, text: str) -> bool:
            return text in browser.get(path).raise_for_status().text

        for name, page in pages.items():
            yield name, timed(partial(shows, *page), True), "200 ms at the larger size"
