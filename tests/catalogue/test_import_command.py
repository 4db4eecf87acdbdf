import base64
import json

import httpx

from tests.catalogue.test_import_openapi import DOCUMENT


def test_an_existing_plugin_is_replaced_only_with_force(unstarted):
    unstarted.write({"api.json": DOCUMENT, "plugins/trees.yml": "title: Mine\n"})
    command = ("plugin", "import", "api.json", "--name", "trees")
    assert "--force" in unstarted.cli(*command, check=1).stderr
    assert unstarted.read("plugins/trees.yml") == "title: Mine\n"
    said = unstarted.cli(*command, "--force", check=0).stdout
    assert "7 of 11" in said
    assert "TRACE /nodes/{name}" in said
    assert "remit secret set trees token" in said
    unstarted.cli("validate", check=0)


def test_giteas_own_document_imports_validates_and_drives_gitea(unstarted, gitea):
    world, repo = unstarted, gitea.create_repo()
    world.write({"swagger.json": httpx.get(f"{gitea.url}/swagger.v1.json", trust_env=False, timeout=60).content})
    report = world.cli_json("plugin", "import", "swagger.json", "--name", "forge")
    assert report["expressed"] == report["selected"] > 400
    world.write({"systems/forge.yaml": {"plugin": "forge", "url": f"{gitea.url}/api/v1"}})
    world.write(
        {"agents/coder.yaml": {"title": "Coder", "owner": "ben", "instructions": "Code.", "allow": ["forge.*"]}}
    )
    world.deposit("forge", "token", gitea.token, gitea.url)
    world.cli("validate", check=0)
    world.start()
    place = dict(zip(("owner", "repo"), repo.split("/"), strict=True))

    def call(action, **params):
        answer = world.call(f"forge.{action}", place | params, who="coder")
        assert answer["status"] == "ok", answer
        return answer["result"]

    index = call("issue_create_issue", title="Leak", body="It drips.")["number"]
    call("issue_edit_issue", index=index, state="closed")
    assert [(each["title"], each["body"]) for each in call("issue_list_issues", state="closed")] == [
        ("Leak", "It drips.")
    ]
    attached = call("issue_create_issue_attachment", index=index, name="a.txt", attachment="ZHJpcA==")
    assert (attached["name"], attached["size"]) == ("a.txt", 4)
    call("repo_create_file", filepath="docs/a b.md", content=base64.b64encode(b"Hello").decode())
    assert gitea.api.get(f"/repos/{repo}/raw/docs/a b.md").text == "Hello"
    assert world.call("forge.issue_create_issue", place, who="coder")["status"] == "invalid"
    assert gitea.token not in json.dumps(world.record())
