"""What Remit writes on a pull request. A replay is left out, since agents may be able to read the forge."""

from typing import Any

from remit.forge import inert, inert_line
from remit.policy.plan_text import as_markdown
from remit.proposals.ledger import ACCEPTED, Proposal

AS_PROPOSED = "This is what was proposed."


def title(proposal: Proposal) -> str:
    # The branch's name marks a squash commit as this proposal's.
    return f"{proposal.title[:200]} ({proposal.branch})"


def body(view: dict[str, Any]) -> str:
    parts = [
        f"Proposed by {inert_line(view['author'])}, and pinned to `{view['commit']}`. "
        "If a merge brings in anything else, Remit holds it and does not run it."
    ]
    if view["stale"]:
        parts.append(f"**Stale:** {inert_line('; '.join(view['stale_reasons']))}. Do not merge it here.")
    if view["plan"]:
        parts.append(as_markdown(view["plan"]))
    if view["rationale"]:
        parts.append(f"### Rationale, in the author's words\n{inert(view['rationale'])}")
    parts.append(f"`remit proposal show {view['id']}` also replays recorded calls under this change.")
    return "\n\n".join(parts)


def fault(proposal: Proposal, view: dict[str, Any], head: str) -> str:
    """Why the status on that head is red. Empty if it is green."""
    if head not in (proposal.commit, proposal.merge_commit):
        return f"Moved: only {proposal.commit[:12]} was proposed. Remit will not run this."
    if view["stale"]:
        return f"Stale: {view['stale_reasons'][0]}"
    return f"Not valid: {view['problems'][0]}" if view["problems"] else ""


def closing_comment(proposal: Proposal) -> str:
    by = f" by {inert_line(proposal.decided_by)}" if proposal.decided_by else ""
    if proposal.status == ACCEPTED:
        return f"Accepted{by}. It is on the branch as {proposal.merge_commit}."
    return f"Rejected{by}." + (inert(proposal.reason) if proposal.reason else "")
