"""What a notification says. Text from agents and targets is made harmless for chat, Markdown, HTML and mail."""

import re
from collections import defaultdict
from typing import Any

from remit.text import plural, visible

Item = dict[str, Any]

_SENT_SINGLY = 3
_NAMED_IN_A_BATCH = 5
_TITLE_CHARACTERS = 200
_DETAIL_CHARACTERS = 500
_HARMLESS = {"<": "‹", ">": "›", "@": "＠", "`": "'", ".": "[.]", "。": "[.]", "://": "[:]//", "](": "] (", "=?": "= ?"}
# A dot before two letters could be a host, which chat programs link by themselves. `=?` starts an encoded mail word.
_ACTIVE = re.compile(r"[<>@`]|://|\]\(|=\?|(?<=\S)[.。](?=[^\W\d_]{2})")


def harmless(text: str, limit: int) -> str:
    """One line that mentions nobody and links nowhere."""
    line = visible(" ".join(text[: 4 * limit].split()))
    return _ACTIVE.sub(lambda active: _HARMLESS[active[0]], line if len(line) <= limit else f"{line[:limit]}…")


def notice(listed: Item, action: str, detail: str, public_url: str) -> Item:
    """An inbox item as `notify.params` sees it. No field is null, so that any can be joined to text."""
    item = {name: "" if value is None else value for name, value in listed.items()}
    if action:
        title = f"{action} {harmless(item['title'].removeprefix(action), _TITLE_CHARACTERS)}".strip()
        line = f"{item['agent'] or 'Remit'} is waiting for approval: {title}"
    else:
        title = harmless(item["title"], _TITLE_CHARACTERS)
        line = f"Alert: {title}"
    url = f"{public_url}/inbox/{item['id']}"
    about = {"action": action, "detail": harmless(detail, _DETAIL_CHARACTERS), "count": 1}
    return item | about | {"title": title, "url": url, "summary": f"{line} - {url}"}


def messages(notices: list[Item], public_url: str) -> list[tuple[list[str], Item]]:
    """Each message with the ids that it covers. A burst is one for each owner, since `params` may route by owner."""
    by_owner = defaultdict(list)
    for item in notices:
        by_owner[item["owner"]].append(item)
    planned = []
    for items in by_owner.values():
        if len(items) <= _SENT_SINGLY:
            planned += [([item["id"]], item) for item in items]
        else:
            planned.append(([item["id"] for item in items], _batch(items, f"{public_url}/inbox")))
    return planned


def _batch(items: list[Item], url: str) -> Item:
    first = items[0]
    shared = {name: value if all(item[name] == value for item in items) else "" for name, value in first.items()}
    kinds = [item["kind"] for item in items]
    title = " and ".join(plural(kinds.count(kind), f"new {kind}") for kind in dict.fromkeys(kinds))
    named = [item["summary"] for item in items[:_NAMED_IN_A_BATCH]]
    if len(items) > len(named):
        named.append(f"and {len(items) - len(named):,} more")
    oldest = {name: first[name] for name in ("blocking", "created", "waiting_seconds")}
    own = {"title": title, "count": len(items), "url": url, "summary": " | ".join([f"{title} - {url}", *named])}
    return shared | oldest | own
