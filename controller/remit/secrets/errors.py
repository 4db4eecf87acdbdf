from remit.errors import RemitError

DEPOSIT_AGAIN = "deposit the secret again with `remit secret set SYSTEM NAME`"


class SecretError(RemitError):
    """A secret or key cannot be used. The message gives the remedy and never any plaintext."""


def altered() -> SecretError:
    return SecretError(
        f"the file fails its MAC check: it was edited or merged without the key; restore it from git or {DEPOSIT_AGAIN}"
    )
