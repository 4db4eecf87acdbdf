"""What the importers of HTTP plugins share: the file, and what its user does next."""

from typing import Any

from remit.catalogue.importing.report import Imported
from remit.catalogue.importing.yamltext import yaml_text
from remit.config.plugins import Auth


def write_plugin(report: Imported, name: str, plugin: dict[str, Any]) -> None:
    present = {key: value for key, value in plugin.items() if value}
    report.files[f"plugins/{name}.yaml"] = yaml_text(present, f"Imported from {report.format}. Edit it freely.")


def advise_system(report: Imported, name: str, auth: dict[str, Any], token_url: str = "") -> None:
    url = report.url if "://" in report.url else f"https://HOST/{report.url.lstrip('/')}".rstrip("/")
    keys = f"`plugin: {name}`, `url: {url}`" + (f", `token_url: {token_url}`" if token_url else "")
    report.next_steps.append(f"Write systems/{name}.yaml with {keys}")
    sent = f" (it is sent as `{auth['name']}: {auth['value']}`)" if auth.get("type") == "header" else ""
    for secret in Auth.model_construct(**auth).secret_names if auth else ():
        report.next_steps.append(f"Run `remit secret set {name} {secret}`{sent}")
