"""One commit of the config repository, as far as the viewer may see it."""

import asyncio
import re
from typing import Any

import pygit2
from aiohttp import web

from remit.config.files import kind_and_name
from remit.console.visit import Visit, page
from remit.errors import NotFound
from remit.git.commits import files_at
from remit.proposals.diffs import line_diff
from remit.text import format_time


def _describe(visit: Visit, commit_id: str) -> dict[str, Any]:
    repository = visit.services.mirror.open()
    commit = repository.get(commit_id) if re.fullmatch("[0-9a-f]{40}", commit_id) else None
    if not isinstance(commit, pygit2.Commit):
        raise NotFound(f"this controller has no commit {commit_id[:40]!r}; the branch may have been rewritten")
    parent = commit.parents[0] if commit.parents else None
    change = parent.tree.diff_to_tree(commit.tree) if parent else commit.tree.diff_to_tree(swap=True)
    changed = [delta.new_file.path for delta in change.deltas]
    seen = [path for path in changed if kind_and_name(path) and visit.operator.may_see_file(path)]
    listed = visit.paged(seen, size=20)
    secrets = [path for path in listed.rows if path.startswith("secrets/")]
    paths = [path for path in listed.rows if path not in secrets]
    before = files_at(repository, str(parent.id), paths) if parent else dict.fromkeys(paths)
    # A message can speak of any file in the commit.
    message = commit.message if visit.operator.sees_all or (seen and seen == changed) else ""
    return {
        "id": commit_id,
        "subject": message.partition("\n")[0],
        "body": message.partition("\n")[2].strip(),
        "author": commit.author.name,
        "time": format_time(commit.commit_time),
        "parents": [str(each) for each in commit.parent_ids],
        "active": commit_id == visit.services.reconciler.deployment.commit,
        "diff": line_diff(before, files_at(repository, commit_id, paths)),
        "secrets": secrets,
        "others": len(changed) - len(seen),
        "page": listed,
    }


@page("/commits/*")
async def commit(visit: Visit, commit_id: str) -> web.Response:
    return await visit.render("commit.html", commit=await asyncio.to_thread(_describe, visit, commit_id))
