import pytest

from remit.errors import Invalid
from remit.forge import api_origin, open_forge
from remit.forge.address import api_root, repository_path


@pytest.mark.parametrize(
    ("kind", "url", "origin", "path"),
    [
        ("github", "https://github.com", "https://api.github.com", ""),
        ("github", "https://WWW.GitHub.com/", "https://api.github.com", ""),
        ("github", "https://api.github.com", "https://api.github.com", ""),
        ("github", "https://acme.ghe.com", "https://api.acme.ghe.com", ""),
        ("github", "https://github.com.example.com", "https://github.com.example.com", "/api/v3"),
        ("github", "https://git.example.com:443/api/v3/", "https://git.example.com", "/api/v3"),
        ("gitlab", "https://example.com:8443/gitlab", "https://example.com:8443", "/gitlab/api/v4"),
        ("gitea", "http://[::1]:3000/", "http://[::1]:3000", "/api/v1"),
    ],
)
def test_the_api_is_found_from_the_forges_address(kind, url, origin, path):
    assert (api_origin(kind, url), api_root(kind, url)) == (origin, origin + path)


@pytest.mark.parametrize(
    "url", ["", "example.com", "ssh://example.com", "https://a:hunter2@example.com", "https://x:y", "https://x/?a"]
)
def test_an_address_that_is_not_plain_is_refused_without_being_repeated(url):
    with pytest.raises(Invalid, match=r"forge\.url") as refused:
        api_origin("gitea", url)
    assert "hunter2" not in str(refused.value)


def test_an_unknown_kind_gets_a_suggestion():
    with pytest.raises(Invalid, match="did you mean 'gitlab'"):
        api_origin("gitlap", "https://example.com")


def test_a_repository_may_be_written_as_in_its_clone_address():
    assert repository_path("github", "acme/agents.git") == "/repos/acme/agents"


@pytest.mark.parametrize("repo", ["agents", "a/b/c", "acme/..", "acme/a?b", "https://example.com/acme/agents"])
def test_a_repository_is_an_owner_and_a_name(repo):
    with pytest.raises(Invalid, match=r"forge\.repo"):
        repository_path("gitea", repo)


@pytest.mark.parametrize("token", ["", "hunter2\n", "token hunter2", "hunter2é"])
def test_a_token_that_cannot_be_sent_is_refused_without_being_repeated(token):
    with pytest.raises(Invalid, match="remit secret set") as refused:
        open_forge("gitea", "https://example.com", "acme/agents", token)
    assert "hunter2" not in str(refused.value)
