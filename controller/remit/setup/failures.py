"""What a failed connection test means, and what to do about it."""

import re

from remit.config.snapshot import System
from remit.targets.target import Answer

_NEW_SECRET = "deposit it again with `remit connect {name} --secret {secret}`"
_NEW_URL = "`remit connect {name} --url URL` changes it"
_ADVICE = {
    "dns": f"The controller's machine cannot find the host's name in DNS. Check the spelling; {_NEW_URL}.",
    "refused": f"Nothing listens at that port, as the controller sees it. Start it, or check the port; {_NEW_URL}.",
    "timeout": "No answer came in time. Check that the controller's machine may reach it: firewall, VPN or proxy.",
    "tls_name": f"The TLS certificate is for another host name. Use the name that is in the certificate; {_NEW_URL}.",
    "tls_expired": "The TLS certificate has expired or is not valid yet. Renew it, or check the controller's clock.",
    "tls_trust": "The TLS certificate is not from an authority that the controller trusts. For a private one, run "
    "`remit connect {name} --ca-file CA.pem`.",
    "tls": f"The TLS handshake failed: that port may not speak TLS. Check the scheme and the port; {_NEW_URL}.",
    "credential": f"The system refused the credential. It is mistyped, expired or revoked; {_NEW_SECRET}.",
    "no_credential": "The system wants a credential, and the plugin sends none. Add `auth` to plugins/{plugin}.yaml.",
    "permission": f"The credential may not do this. Widen its scopes, or make another and {_NEW_SECRET}.",
    "not_found": f"A server answered, but the API is not at this address. Remit asked for {{asked}}; {_NEW_URL}.",
    "redirect": f"The system redirects elsewhere, and a credential never follows. Give its final address; {_NEW_URL}.",
    "web_page": f"A web page came back in place of the API's answer. Remit asked for {{asked}}; {_NEW_URL}.",
    "limited": "The system is limiting requests. Wait, and test again.",
    "server": "The system, or a proxy in front of it, has a fault of its own. Look at its log, and test again.",
    "probe": "The probe is called with no parameters. Give them defaults in the plugin, or choose another `probe`.",
    "not_ready": "Nothing was sent. Finish the earlier steps first.",
    "other": "Check the address and the credential against the system's own words.",
}
_BY_STATUS = {
    401: "credential",
    403: "permission",
    404: "not_found",
    405: "not_found",
    410: "not_found",
    429: "limited",
}
# The words of getaddrinfo, the kernel, rustls, OpenSSL, mail servers and OAuth providers. The first match counts.
_BY_WORDS = {
    "dns": r"lookup address|name or service not known|name resolution|nodename nor servname|no address associated",
    "refused": r"connection refused|connect call failed|all connection attempts failed",
    "tls_name": r"not valid for|notvalidforname|(hostname|address) mismatch",
    "tls_expired": r"certificate.*(expired|not valid yet|not yet valid)",
    "tls_trust": r"certificate",
    "tls": r"\b(tls|ssl|starttls)\b|handshake|corrupt message",
    "timeout": r"timed? ?out|answer came within|deadline|unreachable|no route",
    "credential": r"authenticat|invalid_(auth|client|grant)|not_authed|token_(revoked|expired)|sign.in|password",
}
_WEB_PAGE = re.compile(rb'"(\s|\\[nrt])*<(!doctype html|html)', re.IGNORECASE)


def cause_of(system: System, answer: Answer) -> str:
    """One word for what went wrong. Empty if the test passed."""
    if _WEB_PAGE.match(answer.result or b"") and (answer.more or {}).get("target_status", 200) < 300:
        return "web_page"
    if answer.status == "ok":
        return ""
    if answer.status == "invalid":
        return "probe"
    status = (answer.more or {}).get("target_status") or 0
    if status == 401 and not system.secret_names:
        return "no_credential"
    if status >= 300:
        return _BY_STATUS.get(status) or {3: "redirect", 5: "server"}.get(status // 100, "other")
    # The system's name and address are the user's words, and must not pass for a symptom.
    said = re.sub(rf"\S+://\S+|^(Nothing was sent to |The call was sent to )?{system.name}\b", "", answer.message)
    said += (answer.result or b"")[:1000].decode(errors="replace")
    found = (cause for cause, words in _BY_WORDS.items() if re.search(words, said, re.IGNORECASE))
    return next(found, "not_ready" if answer.status == "unavailable" else "other")


def advice_for(system: System, cause: str) -> str:
    probe = system.plugin.actions.get(system.plugin.probe)
    asked = system.destination.rstrip("/") + ((probe.path or "") if probe else "")
    secret = " --secret ".join(system.secret_names) or "NAME"
    return _ADVICE[cause].format(name=system.name, plugin=system.spec.plugin, secret=secret, asked=asked)
