import json

import jsonschema_rs

from remit.config.files import kind_and_name
from remit.config.yamlfile import read_yaml
from remit.setup.scaffold import example_files
from tools.generate import ROOT, SCHEMA_NAMES, generated


def test_schemas_and_reference_pages_are_current():
    stale = [path for path, text in generated().items() if (ROOT / path).read_text(encoding="utf-8") != text]
    assert stale == [], "run `make generated`"


def test_the_schemas_accept_the_example_and_refuse_an_unknown_key():
    kinds = {path: found[0] for path in example_files() if (found := kind_and_name(path))}
    assert len(set(kinds.values())) == 6
    for path, kind in kinds.items():
        schema = json.loads((ROOT / f"schemas/{SCHEMA_NAMES.get(kind, kind.removesuffix('s'))}.json").read_text())
        jsonschema_rs.validate(schema, read_yaml(example_files()[path]).value)
        assert not jsonschema_rs.is_valid(schema, {"alow": []})
