from pathlib import Path

import pyrage

from tests.support import processes
from tests.support.programs import require
from tests.support.world import SECRET

TOKEN = "secrets/helpdesk/token.yaml"


def test_after_a_rotation_only_the_new_key_opens_the_secrets(world):
    key_file, old_file = Path(world.env["SOPS_AGE_KEY_FILE"]), world.folder / "old.txt"
    old_file.write_bytes(key_file.read_bytes())
    colleague = pyrage.x25519.Identity.generate()
    config = f"\ufeff# Ours.\n{world.read('.sops.yaml').rstrip()},{colleague.to_public()}\n".replace("\n", "\r\n")
    world.write({".sops.yaml": config})

    done = world.cli_json("secret", "rotate-key")
    assert TOKEN in done["files"] and key_file.read_text().startswith(old_file.read_text())
    assert (world.repo / ".sops.yaml").read_bytes() == config.replace(done["old"], done["new"]).encode()
    world.apply()
    assert world.call("helpdesk.get_ticket", {"id": 1})["status"] == "ok"
    assert "no key here opens" in world.cli("secret", "rekey", env={"SOPS_AGE_KEY_FILE": str(old_file)}, check=1).stderr
    theirs = world.env | {"SOPS_AGE_KEY_FILE": str(old_file), "SOPS_AGE_KEY": str(colleague)}
    assert SECRET in processes.output_of([require("sops"), "decrypt", world.repo / TOKEN], theirs)

    successor, held = str(pyrage.x25519.Identity.generate().to_public()), key_file.read_bytes()
    world.cli("secret", "rotate-key", "--old", str(colleague.to_public()), "--new", successor, check=0)
    assert successor in world.read(TOKEN) and str(colleague.to_public()) not in world.read(TOKEN)
    assert key_file.read_bytes() == held


def test_a_rotation_that_cannot_finish_changes_nothing(unstarted):
    world, private = unstarted, str(pyrage.x25519.Identity.generate())
    key_file = Path(world.env["SOPS_AGE_KEY_FILE"])
    world.commit({"secrets/helpdesk/zz.yml": "value: plain"})
    held = key_file.read_bytes()
    assert "secrets/helpdesk/zz.yml" in world.cli("secret", "rotate-key", check=1).stderr
    assert "nothing was changed" in world.cli("secret", "rekey", check=1).stderr
    assert "--old" in world.cli("secret", "rotate-key", "--old", "age1unknown", check=1).stderr
    assert private not in world.cli("secret", "rotate-key", "--new", private, check=1).stderr
    assert (world.git("status", "--porcelain"), key_file.read_bytes()) == ("", held)
