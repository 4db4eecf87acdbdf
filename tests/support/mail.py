"""A real IMAP server (dovecot) and a real SMTP server (aiosmtpd) on loopback."""

import contextlib
import grp
import imaplib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.programs import eventually, free_port, require

_CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
auth_failure_delay = 0
auth_username_chars =
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:~/mail
mail_fsync = never
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/home/%n
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot:
    def __init__(self, authority, users, password):
        program = require("dovecot")
        self.port, self.tls_port, self._password = free_port(), free_port(), password
        # Dovecot serves no mail as root, and its sockets need a short path.
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self._folder = folder = Path(tempfile.mkdtemp(prefix="imap-"))
        folder.chmod(0o755)
        (folder / "home").mkdir()
        os.chown(folder / "home", account.pw_uid, account.pw_gid)
        authority.leaf.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "users").write_text("".join(f"{user}:{{PLAIN}}{password}\n" for user in users))
        names = {"user": account.pw_name, "group": grp.getgrgid(account.pw_gid).gr_name}
        (folder / "conf").write_text(_CONFIG.format(folder=folder, port=self.port, tls_port=self.tls_port, **names))
        self._process = subprocess.Popen([program, "-F", "-c", folder / "conf"])
        eventually(self._listens)

    def _listens(self):
        assert self._process.poll() is None, "dovecot did not start"
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def client(self, user):
        imap = imaplib.IMAP4("127.0.0.1", self.port)
        imap.authenticate("PLAIN", lambda _: f"\0{user}\0{self._password}".encode())
        return imap

    def put(self, user, *messages, folder="INBOX"):
        with self.client(user) as imap:
            for message in messages:
                assert (
                    imap.append(folder, None, None, message if isinstance(message, bytes) else message.encode())[0]
                    == "OK"
                )

    def close(self):
        self._process.terminate()
        self._process.wait(30)
        shutil.rmtree(self._folder, ignore_errors=True)


class Smtp:
    """It keeps what it accepts, and refuses nobody@. With `drops`, it takes a message and hangs up without a word."""

    def __init__(self, password, *, starttls=None, tls=None):
        self.envelopes, self.logins, self.drops = [], [], False
        self.port = free_port()

        def authenticate(server, session, envelope, mechanism, given):
            self.logins.append(given.login.decode())
            return AuthResult(success=given.password == password.encode(), handled=False)

        options = {"authenticator": authenticate, "auth_require_tls": bool(starttls), "tls_context": starttls}
        self._controller = Controller(self, "127.0.0.1", self.port, ssl_context=tls, server_hostname="test", **options)
        self._controller.start()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@") or not session.authenticated:
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        if self.drops:
            server.transport.abort()
        return "250 OK"

    def close(self):
        self._controller.stop()
