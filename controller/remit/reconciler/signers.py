"""Holding a head that allowed signers do not vouch for.

Every commit since the active one must be signed, merged branches included: whoever signs on top of a commit that was
slipped in has not reviewed it. At the first activation there is no "since", and the head's signature covers its tree.

A proposal's commit is the exception. An agent wrote it, so Remit's signature on it is no decision. It counts only as
the merged side of a signed merge.
"""

import asyncio
import codecs
import os
import time
from collections.abc import Container
from pathlib import Path

import pygit2
from sqlalchemy import select

from remit.errors import Invalid, RemitError
from remit.git import commits, signatures
from remit.git.mirror import Mirror
from remit.store.schema import proposals
from remit.store.store import Store

_RECHECK_SECONDS = 60


class Signers:
    def __init__(self, file: Path, mirror: Mirror, store: Store) -> None:
        self._file = file
        self._mirror = mirror
        self._store = store
        self._last: tuple[object, str | None] = (None, None)

    def allowed(self) -> bytes:
        """The file as it is now, so that a signer is added or removed with no restart."""
        try:
            return b"\n".join(self._file.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()) + b"\n"
        except OSError as error:
            raise Invalid(f"the allowed signers in {self._file} cannot be read ({error.strerror})") from None

    async def reason_to_hold(self, active: str, head: str) -> str | None:
        try:
            allowed = await asyncio.to_thread(self.allowed)
            question = active, head, allowed, time.time() // _RECHECK_SECONDS
            if self._last[0] != question:
                pinned = await self._store.read(lambda db: set(db.scalars(select(proposals.c.commit))))
                self._last = question, await asyncio.to_thread(self._first_fault, active, head, allowed, pinned)
        except RemitError as error:
            return f"its signatures cannot be checked: {error}"
        return self._last[1]

    def _first_fault(self, active: str, head: str, allowed: bytes, pinned: Container[str]) -> str | None:
        repository = self._mirror.open()
        arrived = [repository[head].peel(pygit2.Commit)]
        if active:
            walk = repository.walk(head, pygit2.enums.SortMode.TOPOLOGICAL)
            walk.hide(active)
            arrived = list(walk)
        merged = {parent for commit in arrived for parent in commit.parent_ids[1:]}
        for commit in arrived:
            if commit.id in merged and str(commit.id) in pinned:
                continue
            if fault := self._fault(commit, allowed, merged=commit.id in merged):
                return f"commit {str(commit.id)[:12]} {fault}"
        return None

    def _fault(self, commit: pygit2.Commit, allowed: bytes, *, merged: bool) -> str | None:
        signature, payload = commit.gpg_signature
        own = commit.committer.raw_email == commits.COMMITTER_EMAIL.encode()
        if own and not merged and commits.proposes(commit.raw_message.decode(errors="replace"), len(commit.parent_ids)):
            return "is a proposal, and no signed merge accepts it"
        if not signature:
            return "is not signed"
        if not signature.startswith(b"-----BEGIN SSH SIGNATURE-----"):
            return "is not signed with an SSH key, and only those are checked"
        if signatures.signer_of(payload, signature, allowed) is None:
            return f"has no good signature by a key in {self._file}"
        return None


def set_up_signing(mirror: Mirror, store: Store, allowed_signers: Path | None, key: Path | None) -> Signers | None:
    """Refuse at the start what would otherwise fail at the first commit."""
    for flag, file in (("--allowed-signers", allowed_signers), ("--signing-key", key)):
        if file and _within(file, Path(mirror.source.removeprefix("file://"))):
            raise Invalid(f"{flag} {file} lies in the config repository, where a commit could reach it; move it out")
    signers = Signers(allowed_signers, mirror, store) if allowed_signers else None
    allowed = signers.allowed() if signers else None
    if key:
        probe = signatures.sign(b"probe", key).encode()
        if allowed is not None and signatures.signer_of(b"probe", probe, allowed) is None:
            raise Invalid(
                f"{allowed_signers} does not list --signing-key, so Remit would hold its own commits; "
                f"add a line with `{commits.COMMITTER_EMAIL}` and the output of `ssh-keygen -y -f {key}`"
            )
    commits.sign_from_now_on(mirror.open(), key, required=signers is not None)
    return signers


def _within(file: Path, source: Path) -> bool:
    checkout = source.parent if source.name == ".git" else source
    # A link counts on both sides: a commit could re-point one that lies in the checkout.
    places = [file.resolve(), *(folder.resolve() for folder in Path(os.path.normpath(file)).parents)]
    return source.exists() and any(place.is_relative_to(checkout.resolve()) for place in places)
