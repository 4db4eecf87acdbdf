from remit.store.chain import Chain
from remit.store.seals import Seal


def test_a_sealed_value_opens_only_unchanged_under_its_key_and_for_its_purpose():
    chain = Chain(b"a" * 32)
    seal = Seal(chain, "notice")
    for value in ("a", "ab", "abc", {"token": "hunter2"}):
        sealed, text = seal.close(value), seal.close_as_text(value)
        assert seal.open(sealed) == seal.open_text(text) == value and b"hunter2" not in sealed
        assert Seal(chain, "floor").open(sealed) is None
        assert Seal(Chain(b"b" * 32), "notice").open(sealed) is None
        assert [seal.open(odd) for odd in (sealed[:-1], sealed[:16], b"x", b"", None, "text", 7)] == [None] * 7
        assert [seal.open_text(odd) for odd in (text[1:], "", "a", "é")] == [None] * 4
