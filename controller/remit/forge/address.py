"""Where a forge's API is, given the address that people open in a browser."""

import re
from urllib.parse import urlsplit

from remit.config.fields import check_url, origin_of
from remit.errors import Invalid
from remit.text import did_you_mean

_API_PATHS = {"gitea": "/api/v1", "github": "/api/v3", "gitlab": "/api/v4"}
_NAME = re.compile(r"(?!\.\.?$)[\w.+-]+", re.ASCII)


def api_root(kind: str, url: str) -> str:
    if kind not in _API_PATHS:
        raise Invalid(
            f"forge.kind in remit.yaml is {kind!r}, not gitea (Forgejo too), github or gitlab"
            + did_you_mean(kind, _API_PATHS)
        )
    try:
        origin = origin_of(check_url(url))
    except ValueError:
        origin = ""
    if not origin.startswith(("http://", "https://")):
        # The address is not repeated, since it may hold a password.
        raise Invalid(
            "forge.url in remit.yaml must be like https://git.example.com, with no user name, password or query"
        )
    # GitHub's hosted services have a host for the API. Enterprise Server has a path, like the others.
    hosted = re.fullmatch(r"https?://(?:www\.|api\.)?(github\.com|[\w-]+\.ghe\.com)", origin)
    if kind == "github" and hosted:
        return f"https://api.{hosted[1]}"
    return origin + urlsplit(url).path.rstrip("/").removesuffix(_API_PATHS[kind]) + _API_PATHS[kind]


def api_origin(kind: str, url: str) -> str:
    """The only origin that the forge's token is sent to."""
    return origin_of(api_root(kind, url))


def repository_path(kind: str, repo: str) -> str:
    """The repository's place below the API's root."""
    names = repo.strip("/").removesuffix(".git").split("/")
    if len(names) < 2 or (len(names) > 2 and kind != "gitlab") or not all(map(_NAME.fullmatch, names)):
        raise Invalid("forge.repo in remit.yaml must be an owner and a name, like acme/agents")
    return "/projects/" + "%2F".join(names) if kind == "gitlab" else "/repos/" + "/".join(names)
