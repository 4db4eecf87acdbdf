import json
import re
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.programs import eventually, require

TICKET = "helpdesk.get_ticket", {"id": 1}
SYNC_AGE = "remit_last_good_sync_age_seconds"


def scrape(world):
    lines = world.api("GET", "/metrics", who="cy").raise_for_status().text.splitlines()
    return {name: float(value) for name, value in (line.split() for line in lines if not line.startswith("#"))}


def test_metrics_count_calls_and_waiting_approvals_under_names_from_the_config(world):
    for number in range(3):
        world.call(*TICKET)
        world.call(f'made-up-{number}."x')
    approval = world.call("helpdesk.refund", {"id": 1, "amount": 500})["approval"]
    figures = scrape(world)
    assert {name: value for name, value in figures.items() if name.startswith("remit_calls_total")} == {
        'remit_calls_total{agent="support",system="helpdesk",status="ok"}': 3,
        'remit_calls_total{agent="support",system="helpdesk",status="parked"}': 1,
        'remit_calls_total{agent="support",system="",status="denied"}': 3,
    }
    assert figures['remit_call_duration_seconds_bucket{system="helpdesk",le="60.0"}'] == 4
    assert figures['remit_call_duration_seconds_count{system="helpdesk"}'] == 4
    assert figures['remit_call_duration_seconds_sum{system="helpdesk"}'] > 0
    assert figures["remit_approvals_waiting"] == 1 and figures["remit_oldest_approval_age_seconds"] > 0
    world.approve(approval)
    figures = scrape(world)
    assert figures["remit_approvals_waiting"] == figures["remit_oldest_approval_age_seconds"] == 0
    assert [world.api("GET", "/metrics", who=who).status_code for who in (None, "support", "ben")] == [401, 403, 403]

    alerts = (Path(__file__).parents[2] / "deploy/prometheus/alerts.yaml").read_text()
    assert set(re.findall(r"remit_\w+", alerts)) <= {name.partition("{")[0] for name in figures}
    text = world.api("GET", "/metrics").text
    lint = subprocess.run([require("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
    assert lint.returncode == 0, lint.stdout + lint.stderr


def test_only_a_sync_that_leaves_the_head_running_is_a_good_one(world):
    eventually(lambda: scrape(world)[SYNC_AGE] > 1)
    world.commit({"agents/broken.yaml": "alow: []"})
    world.sync()
    blocked = scrape(world)
    assert blocked[SYNC_AGE] > 1 and blocked['remit_sync_blocked{reason="invalid"}'] == 1
    assert blocked['remit_open_points{kind="alert"}'] == 1
    world.apply({"agents/broken.yaml": None})
    assert scrape(world)[SYNC_AGE] < blocked[SYNC_AGE]


def test_json_logs_are_one_object_a_line_and_hold_no_token(unstarted):
    unstarted.serve_options = ["--log-format", "json"]
    world = unstarted.start()
    world.commit({"agents/broken.yaml": '"a\\nb\\e[2J": 1\nalow: []'})
    world.sync()
    with socket.create_connection(("127.0.0.1", httpx.URL(world.url).port)) as raw:
        raw.sendall(f"GET /v1/me HTTP/1.1\r\nAuthorization: Bearer {world.token('support')}\0\r\n\r\n".encode())
        assert b" 400 " in raw.recv(100)
    second = world.cli("serve", "--repo", ".", "--state", world.state, *world.serve_options, check=1)
    world.stop()
    events = [json.loads(line) for line in (world.log + second.stderr).splitlines()]
    assert all({"time", "level", "logger", "message"} <= event.keys() for event in events)
    assert any(event["level"] == "warning" and "alow" in event["message"] for event in events)
    assert events[-1]["level"] == "error" and world.token("support")[-20:] not in world.log


@pytest.fixture
def collector():
    """The address of an OTLP collector, and the spans that it has received."""
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            spans.extend(span for part in sent.resource_spans for scope in part.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", spans
        server.shutdown()


def test_traces_continue_the_callers_and_hold_no_values(unstarted, collector):
    unstarted.env["OTEL_EXPORTER_OTLP_ENDPOINT"], spans = collector
    unstarted.serve_options = ["--traces"]
    world, parent = unstarted.start(), "b" * 16
    world.call("helpdesk.get_ticket", {"id": 987654321}, headers={"traceparent": f"00-{'a' * 32}-{parent}-01"})
    params = {"name": "nothing__here", "_meta": {"traceparent": f"00-{'c' * 32}-{parent}-01"}}
    world.api("POST", "/mcp", who="support", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    assert world.call(*TICKET, headers={"traceparent": "nonsense"})["status"] == "ok"
    assert scrape(world)['remit_calls_total{agent="support",system="helpdesk",status="ok"}'] == 2
    world.stop()

    continued = {span.trace_id.hex()[0]: span for span in spans if span.parent_span_id.hex() == parent}
    rest, mcp = ({pair.key: pair.value.string_value for pair in continued[trace].attributes} for trace in "ac")
    assert (continued["a"].name, rest["remit.action"]) == ("POST /v1/actions/{action}", "helpdesk.get_ticket")
    assert (rest["remit.agent"], rest["remit.status"], mcp["remit.status"]) == ("support", "ok", "denied")
    assert not re.search("987654321|nothing|remit_agent|readyz", str(spans))
