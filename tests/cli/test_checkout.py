import json
import subprocess
import sys

from tests.support import processes
from tests.support.programs import require


def test_init_makes_a_valid_repository_with_its_key_outside(unstarted):
    env = {"SOPS_AGE_KEY_FILE": "", "XDG_CONFIG_HOME": str(unstarted.folder / "config"), "HOME": str(unstarted.folder)}
    made = json.loads(unstarted.cli("init", "../new", "--json", env=env, check=0).stdout)
    new = unstarted.folder / "new"
    assert unstarted.git("branch", "--show-current", folder=new) == "main"
    assert (new / "CODEOWNERS").exists() and "remit plan" in (new / ".github/workflows/remit.yaml").read_text()
    assert not any(b"AGE-SECRET-KEY" in file.read_bytes() for file in new.rglob("*") if file.is_file())
    assert "4 policy tests passed" in unstarted.cli("validate", "--repo", new, check=0).stdout
    assert "already exists" in unstarted.cli("init", new, env=env, check=1).stderr

    unstarted.cli("secret", "set", "helpdesk", "token", "--repo", new, stdin="\ufeffs3cret \r\n", env=env, check=0)
    command = [require("sops"), "decrypt", "--output-type", "json", str(new / "secrets/helpdesk/token.yaml")]
    opened = processes.output_of(command, unstarted.env | {"SOPS_AGE_KEY_FILE": made["key_file"]})
    assert json.loads(opened) == {"value": "s3cret ", "origin": "https://help.example.com"}


def test_validate_and_explain_need_no_keys(unstarted):
    (unstarted.folder / "age.txt").unlink()
    verdict = unstarted.cli_json("explain", "support", "helpdesk.refund", "--params", '{"amount": 50.5}')
    assert (verdict["verdict"], verdict["place"]) == ("ask", "agents/support.yaml:12")
    assert "did you mean 'helpdesk.refund'" in unstarted.cli("explain", "support", "helpdesk.refnd", check=1).stderr
    assert unstarted.cli_json("validate") == []
    unstarted.write({"agents/x.yaml": "\x1b[2J: 1", "agents/y.yaml": '"\\e[2J": 1'})
    assert [problem["file"] for problem in unstarted.cli_json("validate", check=1)] == [
        "agents/x.yaml",
        "agents/y.yaml",
    ]
    assert "\\u001b[2J" in unstarted.cli("validate", check=1).stdout
    unstarted.cli("secret", "set", "helpdesk", "token", stdin="despite a broken agent", check=0)


def test_help_imports_nothing_heavy_and_every_command_has_help(unstarted):
    from remit.cli.main import COMMANDS

    script = "import sys, remit.cli; print({'httpx', 'pydantic', 'sqlalchemy', 'aiohttp', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
    for name in (name for section in COMMANDS.values() for name in section):
        assert unstarted.cli(*name.split(), "--help", check=0).stdout.startswith(f"Usage: remit {name}")
    assert "did you mean 'approve'" in unstarted.cli("aprove", check=2).stderr
    assert "_REMIT_COMPLETE" in unstarted.cli("completion", "zsh", check=0).stdout
