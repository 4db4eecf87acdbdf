import hashlib
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remit.bundled import bundled
from remit.catalogue.index import Catalogue
from remit.catalogue.installing import LOCK, _lock_text, install, locked_plugins, update
from remit.catalogue.publishing import build_index
from remit.config.settings import LockedPlugin
from remit.errors import RemitError
from remit.limits import LIMITS
from remit.setup.scaffold import example_files
from tests.support import processes
from tests.support.target import Target

FIRST = b"description: Says hello. And more.\nactions:\n  hello: {path: /hello}\n"
SECOND = FIRST + b"  bye: {path: /bye}\n"


class Shelf:
    """A catalogue in a folder, which is served over HTTP too."""

    def __init__(self, folder):
        self.folder = folder
        self.server = Target()
        self.server.respond = self.serve
        self.url = f"{self.server.url}/index.json"
        self.publish("greeter", "1.0.0", FIRST)

    def serve(self, request):
        file = self.folder / request.path.partition("?")[0].lstrip("/")
        return (200, file.read_bytes()) if file.is_file() else (404, b"")

    def publish(self, name, version, data):
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        (self.folder / name / f"{version}.yaml").write_bytes(data)
        (self.folder / "index.json").write_bytes(build_index(self.folder))

    def claim(self, data=FIRST, *, name="greeter", description="", **release):
        """An index that the publishing command would not write."""
        (self.folder / "file.yaml").write_bytes(data)
        release = {"version": "1", "url": "file.yaml", "sha256": hashlib.sha256(data).hexdigest()} | release
        listing = {"name": name, "description": description, "versions": [release]}
        (self.folder / "index.json").write_text(json.dumps({"plugins": [listing]}))


@pytest.fixture
def shelf(tmp_path):
    made = Shelf(tmp_path / "the shelf")
    yield made
    made.server.close()


@pytest.fixture
def repo(tmp_path):
    for path, data in example_files().items():
        (tmp_path / "repo" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "repo" / path).write_bytes(data)
    return tmp_path / "repo"


@pytest.fixture
def remit(repo):
    def run(*arguments, status=0):
        done = processes.run(arguments, dict(os.environ), repo)
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stdout + done.stderr
        return done.stdout + (done.stderr if status else "")

    return run


def test_our_index_is_current():
    folder = bundled("catalogue")
    assert (folder / "index.json").read_bytes() == build_index(folder), "python -m remit.catalogue.publishing catalogue"


def test_the_default_catalogue_works_offline_and_leaves_no_path_in_the_lock(remit, repo):
    assert [row["name"] for row in json.loads(remit("plugin", "search", "TICKETS", "--json"))] == ["zammad"]
    remit("plugin", "install", "zammad")
    remit("plugin", "install", "slack", "--catalogue", bundled("catalogue"))
    remit("validate")
    assert "/" not in (repo / LOCK).read_text()
    assert json.loads(remit("plugin", "search", "zammad", "--json"))[0]["installed"]


@pytest.mark.parametrize("form", ["url", "url of the folder", "file url", "path", "folder"])
def test_every_kind_of_address_installs_and_updates(shelf, form):
    index = shelf.folder / "index.json"
    location = {
        "url": shelf.url,
        "url of the folder": f"{shelf.server.url}/",
        "file url": index.as_uri(),
        "path": str(index),
        "folder": str(shelf.folder),
    }[form]
    files = install(Catalogue(location), "greeter", {}).files
    assert files["plugins/greeter.yaml"] == FIRST
    shelf.publish("greeter", "1.9.0", FIRST + b"\n")
    shelf.publish("greeter", "1.10.0", SECOND)
    assert install(None, "greeter", files).files == {}
    files |= update(None, "greeter", files).files
    assert (files["plugins/greeter.yaml"], locked_plugins(files)["greeter"].version) == (SECOND, "1.10.0")


def test_a_tampered_file_is_refused_at_install(shelf, remit, repo):
    (shelf.folder / "greeter/1.0.0.yaml").write_bytes(SECOND)
    assert "fails its checksum" in remit("plugin", "install", "greeter", "--catalogue", shelf.url, status=1)
    assert not (repo / "plugins/greeter.yaml").exists() and not (repo / LOCK).exists()


def test_a_tampered_file_is_refused_at_load_and_can_be_restored(shelf, remit, repo):
    remit("plugin", "install", "greeter", "--catalogue", shelf.url)
    (repo / "plugins/greeter.yaml").write_bytes(SECOND)
    assert "checksum" in remit("validate", status=1)
    assert "has been edited" in remit("plugin", "install", "greeter", status=1)
    remit("plugin", "install", "greeter", "--force")
    remit("validate")


def test_updating_all_changes_nothing_while_one_has_local_edits(shelf, remit, repo):
    shelf.publish("waver", "1", FIRST)
    for name in ("greeter", "waver"):
        remit("plugin", "install", name, "--catalogue", shelf.url)
        shelf.publish(name, "2", SECOND)
    (repo / "plugins/waver.yaml").write_bytes(FIRST + b"# mine\n")
    assert "plugins/waver.yaml has been edited" in remit("plugin", "update", status=1)
    assert (repo / "plugins/greeter.yaml").read_bytes() == FIRST
    assert (repo / "plugins/waver.yaml").read_bytes().endswith(b"# mine\n")
    done = json.loads(remit("plugin", "update", "--force", "--json"))
    assert [(each["name"], each["previous"], each["version"]) for each in done] == [
        ("greeter", "1.0.0", "2"),
        ("waver", "1", "2"),
    ]
    remit("validate")
    remit("plugin", "install", "waver@1")
    assert (repo / "plugins/waver.yaml").read_bytes() == FIRST


def test_another_catalogue_takes_over_a_plugin_only_by_name(shelf, remit, repo):
    remit("plugin", "install", "slack")
    shelf.publish("slack", "9", FIRST)
    assert "give its NAME" in remit("plugin", "update", "--catalogue", shelf.url, status=1)
    remit("plugin", "update", "slack", "--catalogue", shelf.url)
    assert (repo / "plugins/slack.yaml").read_bytes() == FIRST


def test_a_plugin_of_your_own_is_not_overwritten(shelf):
    with pytest.raises(RemitError, match=r"plugins/greeter\.yml is not from a catalogue"):
        install(Catalogue(shelf.url), "greeter", {"plugins/greeter.yml": SECOND})
    forced = install(Catalogue(shelf.url), "greeter", {"plugins/greeter.yml": SECOND}, force=True)
    assert forced.files.keys() == {"plugins/greeter.yml", LOCK}


def test_windows_line_ends_are_no_edit(shelf):
    files = install(Catalogue(shelf.url), "greeter", {}).files
    files = {path: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") for path, data in files.items()}
    assert update(None, "greeter", files).files == {}
    shelf.publish("greeter", "2", SECOND)
    assert update(None, "greeter", files).files["plugins/greeter.yaml"] == SECOND


def test_a_version_that_was_published_again_is_refused(shelf):
    files = install(Catalogue(shelf.url), "greeter", {}).files
    shelf.publish("greeter", "1.0.0", SECOND)
    with pytest.raises(RemitError, match="must not change"):
        update(None, "greeter", files, force=True)


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"data": b"actions: {a: {path: 'https://example.com/x'}}"}, "greeter.yaml:1: write a path"),
        ({"data": b"protocol: mcp\ncommand: [sh]"}, "unknown key 'command'"),
        ({"data": b"protocol: python"}, "only an installed package"),
        ({"data": b"#" * (LIMITS.config_file_bytes + 1)}, "REMIT_LIMIT_CONFIG_FILE_BYTES"),
        ({"name": "../agents/x"}, "cannot be a plugin's name"),
        ({"name": "remit"}, "Remit's own"),
        ({"url": "gone.yaml"}, "answered 404"),
        ({"url": "http://["}, "is no URL"),
        ({"sha256": ""}, "fails its checksum"),
        ({"sha256": None}, "plugins.0.versions.0.sha256"),
    ],
)
def test_a_bad_entry_is_refused_with_its_reason(shelf, claim, message):
    shelf.claim(**claim)
    with pytest.raises(RemitError, match=message):
        install(Catalogue(shelf.url), claim.get("name", "greeter"), {})


def test_a_catalogue_on_the_web_cannot_name_a_local_file(shelf):
    shelf.claim(url=(shelf.folder / "file.yaml").as_uri())
    with pytest.raises(RemitError, match="on your own disk"):
        install(Catalogue(shelf.url), "greeter", {})


def test_relative_urls_start_from_where_the_index_was_found(shelf):
    moved = (302, b"", {"Location": "/index.json"})
    shelf.server.respond = lambda request: moved if request.path == "/old/list" else shelf.serve(request)
    assert install(Catalogue(f"{shelf.server.url}/old/list"), "greeter", {}).files["plugins/greeter.yaml"] == FIRST


def test_a_credential_in_the_address_is_used_but_not_kept(shelf):
    address = shelf.url.replace("://", "://ada:hunter2@") + "?ref=main&token=hunter2"
    files = install(Catalogue(address), "greeter", {}).files
    assert locked_plugins(files)["greeter"].source == f"{shelf.url}?ref=main"
    assert all(request.headers["authorization"].startswith("Basic ") for request in shelf.server.requests)
    shelf.server.respond = lambda request: (200, b"<html>")
    with pytest.raises(RemitError, match="not a catalogue's index") as refusal:
        Catalogue(address).search()
    assert "hunter2" not in str(refusal.value)


def test_a_catalogues_text_stays_text_in_the_terminal(shelf, remit):
    hostile = "\x1b]0;x\x07\x9b2J\u202e\r"
    shelf.claim(description=f"{hostile}\nforged", version=hostile)
    shown = remit("plugin", "search", "--catalogue", shelf.url)
    assert len(shown.splitlines()) == 2
    shown += remit("plugin", "install", "greeter", "--catalogue", shelf.url)
    shown += remit("plugin", "install", "greeter@2", status=1)
    assert shown.replace("\n", "").isprintable()
    remit("validate")


def test_mistakes_get_a_remedy(remit, repo):
    assert "did you mean 'gitea'" in remit("plugin", "install", "gitae", status=1)
    assert "remit plugin install gitea" in remit("plugin", "update", "gitea", status=1)
    assert "check the catalogue's address" in remit("plugin", "search", "--catalogue", "nowhere", status=1)
    (repo / LOCK).write_text("plugins:\n<<<<<<< HEAD\n  a: {}\n=======\n")
    assert "catalogue.lock:2" in remit("plugin", "install", "gitea", status=1)


@given(st.text(), st.text(), st.sampled_from(["a", "123", "true", "null", "1e3"]))
def test_the_lock_reads_back_as_it_was_written(source, version, name):
    plugins = {name: LockedPlugin(source=source, version=version, sha256="0" * 64)}
    assert locked_plugins({LOCK: _lock_text(plugins)}) == plugins


@pytest.mark.parametrize("address", ["http://a..b/", "http://127.0.0.1:65536/", "file:///a%00b"])
def test_a_mistyped_address_is_refused_in_words(address):
    with pytest.raises(RemitError, match="check the catalogue's address") as refusal:
        Catalogue(address).search()
    assert "refused" not in str(refusal.value)
