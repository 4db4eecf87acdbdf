import email
import json
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remit.errors import Invalid
from remit.targets.requests import build_request
from tests.support.configs import policy_with


def operation(**action):
    files = {"plugins/p.yaml": {"actions": {"a": action}}, "systems/s.yaml": "plugin: p\nurl: https://a.example"}
    return policy_with(files).config.actions["s.a"].operation


def request(values, **action):
    made = operation(**action)
    return build_request(made, made.checked(values))


@pytest.mark.parametrize(
    ("value", "path"), [("a?x=1", "a%3Fx%3D1"), ("a#b", "a%23b"), ("a/b", "a%2Fb"), ("%2e%2e", "%252e%252e")]
)
def test_a_path_value_is_one_segment(value, path):
    assert request({"id": value}, path="/items/{id}").path == f"/items/{path}"


@pytest.mark.parametrize("values", [{}, *({"id": text} for text in ("", ".", "..", "a/../b", "..\\x", "..;"))])
@pytest.mark.parametrize("path", ["/items/{id}", "/items/{+id}"])
def test_missing_empty_and_dot_segments_are_invalid(values, path):
    with pytest.raises(Invalid, match="id: "):
        request(values, path=path)


ITEM = operation(path="/items/{id}/x?fixed=1&q=is:{word}", params={"more": {"type": "string"}})


@given(st.text(min_size=1), st.text(), st.text())
def test_no_text_changes_the_shape_of_the_url(segment, word, more):
    try:
        parts = urlsplit(build_request(ITEM, {"id": segment, "word": word, "more": more}).path)
    except Invalid:
        assert "." in segment
        return
    assert [unquote(part) for part in parts.path.split("/")] == ["", "items", segment, "x"]
    assert parse_qsl(parts.query, keep_blank_values=True) == [("fixed", "1"), ("q", f"is:{word}"), ("more", more)]


def test_parameters_go_where_the_manifest_says():
    params = {"tags": {"in": "query"}, "ids": {"in": "query", "style": "comma"}, "filter": {"in": "query"}}
    params |= {"v": {"in": "header", "as": "X-Version"}, "flag": {"default": True}, "text": {"as": "body"}}
    values = {"file": "a/b c", "tags": ["x", True], "ids": [1, 2.0], "filter": {"k": "v"}, "v": 2, "text": "é"}
    made = request(values, method="PUT", path="/f/{+file}", params=params, headers={"Accept": "x/y"})
    assert made.path == "/f/a/b%20c?tags=x&tags=true&ids=1%2C2&filter%5Bk%5D=v"
    assert made.headers == {"Accept": "x/y", "X-Version": "2", "Content-Type": "application/json"}
    assert json.loads(made.body) == {"flag": True, "body": "é"}


def test_a_header_value_cannot_start_another_header():
    with pytest.raises(Invalid, match=r"v: .*control characters"):
        request({"v": "a\r\nX-Evil: 1"}, path="/", params={"v": {"in": "header"}})


def test_an_unlisted_parameter_cannot_replace_a_listed_one():
    with pytest.raises(Invalid, match="sets this itself"):
        request({"state": "closed"}, path="/?state=open", extra_params=True)


def test_each_encoding_builds_its_body():
    post = {"method": "POST", "path": "/", "params": {"text": {}, "file": {"contentEncoding": "base64"}}}
    assert request({"text": "hi"}, **post, body='{"issue": {"notes": params.text}}').body == b'{"issue":{"notes":"hi"}}'
    assert request({"text": "a&b=c"}, **post, encoding="form").body == b"text=a%26b%3Dc"
    assert request({"file": "AP8="}, **post, encoding="raw").body == b"\0\xff"
    assert request({"text": "# Hi"}, **post, encoding="raw", body="params.text").body == b"# Hi"
    made = request({"text": "x\r\n--", "file": "AP8="}, **post, encoding="multipart")
    message = email.message_from_bytes(f"Content-Type: {made.headers['Content-Type']}\r\n\r\n".encode() + made.body)
    parts = [(part.get_filename(), part.get_payload(decode=True)) for part in message.get_payload()]
    assert parts == [(None, b"x\r\n--"), ("file", b"\0\xff")]


@pytest.mark.parametrize(
    "values",
    [
        {"labels": ["a,secret"]},
        {"ids": ["1,2"]},
        {"filter": {"a][b": 1}},
        {"role": "admin "},
        {"ADMIN": True},
        {"admin[]": True},
        {"page": {"size": 1000}},
        {"Fixed": 2},
    ],
)
def test_no_value_reads_as_another_to_the_target_than_to_a_condition(values):
    params = {"labels": {"style": "comma"}, "filter": {}, "role": {"in": "header"}, "admin": {}, "ids": {}}
    action = {"path": "/a/{ids}?fixed=1", "params": params | {"size": {"as": "page[size]"}}, "extra_params": True}
    assert request({"ids": [1, 2], "page[n]": 3}, **action).path == "/a/1%2C2?fixed=1&page%5Bn%5D=3"
    with pytest.raises(Invalid, match=next(iter(values)).partition("[")[0]):
        request({"ids": 1} | values, **action)


def test_a_large_fraction_gains_no_digits_in_the_url():
    assert request({"n": 1e30}, path="/a", params={"n": {}}).path in ("/a?n=1e30", "/a?n=1e%2B30")


def test_the_order_of_keys_cannot_choose_a_raw_body():
    with pytest.raises(Invalid, match="only one of these"):
        request({"b": "1", "c": "2"}, method="PUT", path="/", encoding="raw", params={"b": {}, "c": {}})
