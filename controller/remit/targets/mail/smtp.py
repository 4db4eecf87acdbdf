"""Handing a message to an SMTP server: to all of its recipients or to none."""

import base64
import contextlib
import smtplib
from collections.abc import Iterator

from remit.targets.installed import Call, Failed, NotSent
from remit.targets.mail.servers import said, sasl_plain, server_at

# The controller's own host name is nobody's business, and looking it up can take seconds.
_GREETING_NAME = "[127.0.0.1]"


@contextlib.contextmanager
def signed_in(call: Call) -> Iterator[smtplib.SMTP]:
    url = call.options["smtp"]
    if not url:
        raise NotSent("this mailbox cannot send; an operator must set its option `smtp`.")
    server = server_at(url, "smtp", has_ca_file=call.has_ca_file)
    with contextlib.ExitStack() as stack:
        with _nothing_sent_yet(url):
            where = server.host, server.port, _GREETING_NAME
            if server.protection == "tls":
                smtp: smtplib.SMTP = smtplib.SMTP_SSL(*where, timeout=call.timeout, context=call.tls)
            else:
                smtp = smtplib.SMTP(*where, timeout=call.timeout)
            stack.callback(_leave, smtp)
            smtp.ehlo_or_helo_if_needed()
            if server.protection == "starttls":
                if not smtp.has_extn("starttls"):
                    raise NotSent(f"{url} does not offer STARTTLS, and the password travels only under TLS.")
                smtp.starttls(context=call.tls)
                smtp.ehlo()
            _sign_in(smtp, call)
        yield smtp


def _sign_in(smtp: smtplib.SMTP, call: Call) -> None:
    if "PLAIN" in smtp.esmtp_features.get("auth", "").upper().split():  # smtplib's own way takes only ASCII.
        _expect(smtp.docmd("AUTH", f"PLAIN {base64.b64encode(sasl_plain(call)).decode()}"), "the password")
    elif smtp.has_extn("auth"):
        smtp.login(call.secrets["username"], call.secrets["password"])


def deliver(call: Call, sender: str, recipients: list[str], message: bytes) -> None:
    with signed_in(call) as smtp:
        with _nothing_sent_yet(call.options["smtp"]):
            _expect(smtp.docmd("MAIL", f"FROM:<{sender}>"), f"the sender {sender}")
            for recipient in recipients:
                _expect(smtp.docmd("RCPT", f"TO:<{recipient}>"), f"the recipient {recipient}")
        try:
            code, reply = smtp.data(message)
        except smtplib.SMTPDataError as error:
            raise NotSent(f"the server refused to take a message: {error.smtp_code} {said(error.smtp_error)}") from None
        if code >= 400:
            raise Failed(f"the server refused the message: {code} {said(reply)}")
        if code != 250:
            raise smtplib.SMTPResponseException(code, reply)


def _expect(answer: tuple[int, bytes], what: str) -> None:
    if not 200 <= answer[0] < 300:
        raise NotSent(f"the SMTP server refused {what}: {answer[0]} {said(answer[1])}")


@contextlib.contextmanager
def _nothing_sent_yet(url: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise NotSent(f"{url} takes only ASCII in a user name and password; deposit them again.") from None
    except OSError as error:
        raise NotSent(f"{url}: {said(getattr(error, 'smtp_error', error))}") from None


def _leave(smtp: smtplib.SMTP) -> None:
    """Without waiting for the farewell: its absence must not turn a sent message into an unknown one."""
    with contextlib.suppress(OSError):
        smtp.putcmd("QUIT")
    smtp.close()
