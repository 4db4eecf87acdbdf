"""Pull requests on Gitea, Forgejo, GitHub and GitLab. Every call blocks, so run it in a thread."""

from remit.errors import Invalid
from remit.forge.address import api_origin, api_root, repository_path
from remit.forge.inert import inert, inert_line
from remit.forge.interface import STATUS_NAME, Forge
from remit.forge.values import ForgeUnavailable, HeadMoved, Merged, MergeResult, NotAllowedYet, PullRequest

__all__ = [
    "STATUS_NAME",
    "Forge",
    "ForgeUnavailable",
    "HeadMoved",
    "MergeResult",
    "Merged",
    "NotAllowedYet",
    "PullRequest",
    "api_origin",
    "inert",
    "inert_line",
    "open_forge",
]


def open_forge(kind: str, url: str, repo: str, token: str) -> Forge:
    """The forge that `forge:` in remit.yaml describes. Nothing is sent until the first operation."""
    from remit.forge.gitea import Gitea
    from remit.forge.github import GitHub
    from remit.forge.gitlab import GitLab

    root = api_root(kind, url)
    if not (token.isascii() and token.isprintable()) or token.split() != [token]:
        raise Invalid(
            "the forge token is empty or holds characters that no token has; run `remit secret set remit forge` again"
        )
    kinds: dict[str, type[Gitea | GitHub | GitLab]] = {"gitea": Gitea, "github": GitHub, "gitlab": GitLab}
    return kinds[kind](root, repository_path(kind, repo), token)
