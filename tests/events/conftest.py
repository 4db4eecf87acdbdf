from tests.support.events import hooked

__all__ = ["hooked"]
