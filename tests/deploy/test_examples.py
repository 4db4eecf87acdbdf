import re
import shlex
import subprocess
import sys
from pathlib import Path

import trustme
from ruamel.yaml import YAML

from tests.support import processes
from tests.support.programs import require

ROOT = Path(__file__).parents[2]
UNIT = (ROOT / "deploy/systemd/remit.service").read_text()


def test_the_alerts_fire_when_they_should_and_only_then():
    cases = Path(__file__).with_name("alert_cases.yaml")
    assert "SUCCESS" in processes.output_of([require("promtool"), "test", "rules", cases])


def test_systemd_accepts_the_unit_and_remit_its_command(unstarted):
    unit = unstarted.folder / "remit.service"
    unit.write_text(UNIT.replace("/opt/remit/bin/remit", sys.executable))
    checked = subprocess.run([require("systemd-analyze"), "verify", unit], capture_output=True, text=True, check=False)
    assert checked.returncode == 0 and "remit.service" not in checked.stderr, checked.stderr

    command = re.search(r"ExecStart=\S+ serve (.*) \$REMIT_OPTIONS", UNIT)[1]
    command = command.replace("${REMIT_REPO}", unstarted.source).replace("/var/lib/remit", str(unstarted.folder))
    unstarted.serve_options = shlex.split(command)
    assert unstarted.start().call("helpdesk.get_ticket", {"id": 1})["status"] == "ok"


def test_the_pods_arguments_start_a_controller_that_answers_its_probes(unstarted):
    world = unstarted
    replicas = next(YAML(typ="safe").load_all((ROOT / "deploy/kubernetes/remit.yaml").read_text()))
    (container,) = replicas["spec"]["template"]["spec"]["containers"]
    issued = trustme.CA().issue_cert("remit.example.com")
    for folder in ("tls", "keys"):
        (world.folder / folder).mkdir()
    issued.cert_chain_pems[0].write_to_path(world.folder / "tls/tls.crt")
    issued.private_key_pem.write_to_path(world.folder / "tls/tls.key")
    (world.folder / "keys/record.key").write_text("5a" * 32 + "\n")
    kept = [argument for argument in container["args"][1:] if not argument.startswith(("--repo", "--listen"))]
    world.serve_options = [re.sub("/(etc|var/lib)/remit", str(world.folder), argument) for argument in kept]
    world.start()
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        request = container[probe]["httpGet"]
        assert world.url.startswith(request["scheme"].lower() + "://")
        assert world.http.get(world.url + request["path"]).status_code == 200


def test_the_image_copies_only_what_exists():
    copies = re.findall(r"^COPY (?!--from)(.*) \S+$", (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE)
    assert copies and all((ROOT / source).exists() for line in copies for source in line.split())
