import pytest

from remit.forge import open_forge
from tests.forge.fakes import FakeGitHub, FakeGitLab
from tests.forge.loopback import serving
from tests.forge.real_gitea import RealGitea


@pytest.fixture(params=["gitea", "github", "gitlab"])
def site(request):
    if request.param == "gitea":
        yield RealGitea(request.getfixturevalue("gitea"))
        return
    fake = FakeGitHub() if request.param == "github" else FakeGitLab()
    with serving(fake.answer) as fake.url:
        yield fake


@pytest.fixture
def forge(site):
    with open_forge(site.kind, site.url, site.repo, site.token) as opened:
        yield opened
