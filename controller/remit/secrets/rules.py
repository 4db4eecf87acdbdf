"""Which keys `.sops.yaml` names for a new file."""

import re
from dataclasses import dataclass
from typing import Any

from remit.config.yamlfile import YamlError, read_yaml
from remit.secrets.errors import SecretError

_KEY_TYPES = ("age", "pgp", "kms", "gcp_kms", "hckms", "azure_keyvault", "hc_vault_transit_uri", "key_groups")
_KEY_SETTINGS = ("shamir_threshold", "aws_profile")
_ADD_RULE = "add `- {path_regex: ^secrets/, age: <recipient>}` under `creation_rules`"


@dataclass(frozen=True, slots=True)
class Rule:
    """A creation rule's keys. Its selectors are left behind, since every field of a secret is encrypted."""

    keys: dict[str, Any]

    @property
    def age_only(self) -> list[str]:
        """The recipients if the rule names nothing but one set of age recipients, or else none."""
        groups = self.keys.get("key_groups") or [{key: self.keys.get(key) for key in _KEY_TYPES}]
        if len(groups) > 1 or any(named for key_type, named in groups[0].items() if key_type != "age"):
            return []
        named = groups[0].get("age") or []
        listed = ",".join(map(str, named)) if isinstance(named, list) else str(named)
        return list(dict.fromkeys(filter(None, map(str.strip, listed.split(",")))))


def rule_for(path: str, sops_config: bytes) -> Rule:
    """The first creation rule that matches a path in the repository."""
    try:
        config = read_yaml(sops_config).value or {}
    except YamlError as error:
        raise SecretError(f".sops.yaml:{error.line}: this is not valid YAML; correct that line") from None
    rules = (config.get("creation_rules") or []) if isinstance(config, dict) else None
    if not _is_list_of_maps(rules):
        raise SecretError(f".sops.yaml: `creation_rules` must be a list of rules; {_ADD_RULE}")
    for number, rule in enumerate(rules or (), 1):
        place = f".sops.yaml: creation rule {number}"
        if not _matches(str(rule.get("path_regex") or ""), path, place):
            continue
        if not any(rule.get(key_type) for key_type in _KEY_TYPES):
            raise SecretError(f"{place} matches {path} but names no key; give it `age: <recipient>`")
        if not _is_list_of_maps(rule.get("key_groups") or []):
            raise SecretError(f"{place}: `key_groups` must be a list of groups, such as `- age: [<recipient>]`")
        return Rule({key: rule[key] for key in _KEY_TYPES + _KEY_SETTINGS if rule.get(key)})
    raise SecretError(f".sops.yaml has no creation rule for {path}; {_ADD_RULE}")


def _is_list_of_maps(node: object) -> bool:
    return isinstance(node, list) and all(isinstance(item, dict) for item in node)


def _matches(pattern: str, path: str, place: str) -> bool:
    # Python would read Go's named classes as plain sets, and so pick another rule than sops does.
    if re.search(r"\[:\^?[a-z]+:\]", pattern):
        raise SecretError(f"{place}: `path_regex` has a class like [:alpha:]; write it as a range, like a-zA-Z")
    try:
        return bool(re.search(pattern.replace(r"\z", r"\Z"), path))
    except re.error as error:
        raise SecretError(f"{place}: `path_regex` is not a regular expression ({error}); correct it") from None
