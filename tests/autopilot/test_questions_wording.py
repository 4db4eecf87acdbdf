"""Layouts and wordings beyond the case file. The labels are model-labelled."""

import pytest

from remit.autopilot.questions import classify_markdown

PLAIN = "A) Nightly backups (Recommended)\nB) Hourly backups\nX) Other"


def is_routine(body, answer="A"):
    [question] = classify_markdown(f"## Question 1\nHow often is the ledger saved?\n\n{body}\n\n[Answer]: {answer}\n")
    return question.routine


@pytest.mark.parametrize(
    "option",
    [
        "A) Nightly [Recommended]",
        "A) Nightly ✅ Recommended",
        "A) Nightly ← recommended",
        "A) Nightly **Recommended**",
        "A) Nightly. Recommended.",
        "A) Nightly (my recommendation)",
        "A) Nightly (recommended for MVP)",
        "A) Nightly (recommended for this small shop)",
        "A) Nightly (simple, cheap, recommended)",
        "A) **Recommended:** Nightly",
        "A) (Recommended) Nightly",
        "**A (Recommended)**: Nightly",
        "A) Nightly\n   - Recommended: the ledger is small",
        "A) Nightly\n(recommended)",
        "a. Nightly (recommended)",
        "A) Nightly, until consent is withdrawn (recommended)",
        "A) 매일 밤 (AI 권장): 비용이 낮다",
        "A) 매일 밤 — _추천_",
        "A) 毎晩（最小構成・推奨）",
        "A) 毎晩【推奨】",
        "**A案 — 毎晩（推奨）**",
    ],
)
def test_a_marker_on_the_option_is_read(option):
    assert is_routine(f"{option}\nB) Hourly")
    assert not is_routine(f"{option}\nB) Hourly", "B")


@pytest.mark.parametrize(
    "option",
    [
        "A) Nightly (recommended if the ledger is small)",
        "A) Nightly (recommended — but only for small ledgers)",
        "A) Nightly (recommended) if the ledger is small",
        "A) Nightly (recommended) for large teams",
        "A) Nightly (recommended for production-grade applications)",
        "A) Nightly (recommended for MVP only)",
        "A) Nightly (recommended by the vendor)",
        "A) Nightly (vendor-recommended)",
        "A) Nightly (OWASP recommended)",
        "A) Nightly (recommended: no)",
        "A) Nightly (recommended?)",
        "A) Nightly (recommended: 7 copies)",
        "A) Nightly (recommended, now withdrawn)",
        "A) Nightly (recommended: B)",
        "A) Nightly; recommended settings apply",
        "A) Nightly <!-- (recommended) -->",
        "A) Nightly, labelled `(recommended)`",
        'A) Nightly, with a "(Recommended)" badge',
        "A) Tabs (newest, popular, recommended)",
        "A) Recommended",
        "A) No preference (recommended)",
        "A) 매일 밤 (비권장)",
        "A) 매일 밤 (소규모인 경우 권장)",
        "A) 毎晩（暗号化を推奨）",
        "A) お任せ（推奨してほしい）",
    ],
)
def test_other_uses_of_the_word_recommend_nothing(option):
    assert not is_routine(f"{option}\nB) Hourly")


@pytest.mark.parametrize(
    ("statement", "routine"),
    [
        ("I recommend A because the ledger is small.", True),
        ("I recommend option A.", True),
        ("Option A is recommended.", True),
        ("> 💡 **AI recommendation**: A (Nightly)", True),
        ("**Recommended answer:** A", True),
        ("**Recommendation:** A — B costs more.", True),
        ("**Recommendation:** A. We can move to B later if the ledger grows.", True),
        ("#### Recommendation\nOption A", True),
        ("**권장**: A — 비용이 낮다", True),
        ("推奨: A案", True),
        ("Recommendation: A (Hourly)", False),
        ("Recommendation: A, B", False),
        ("Recommendation: A. B.", False),
        ("Recommendation: A for small shops, B for chains.", False),
        ("Recommendation: A (small shops) / B (chains)", False),
        ("Recommendation: A. For chains, B.", False),
        ("Recommendation: A,\nunless the ledger is large.", False),
        ("Recommendation: A, with weekly checks added.", False),
        ("Recommendation: A managed service", False),
        ("Recommendation: none", False),
        ("Recommendation: A\n\nUpdate: we now recommend B.", False),
        ("Recommended (if small): A", False),
        ("The vendor recommends A.", False),
        ("I do not recommend A.", False),
    ],
)
def test_a_statement_must_name_one_option_without_reservation(statement, routine):
    assert is_routine(f"A) Nightly\nB) Hourly\n\n{statement}") is routine


@pytest.mark.parametrize(
    "answer",
    [
        "(A)",
        "[A]",
        "✅ A",
        "A is fine",
        "A, please",
        "Go with A",
        "A — as recommended",
        "A (nightly)",
        "A) Nightly backups (Recommended)",
        "A (2027-01-04 / Mode: guided)",
        "A (auto-selected: recommended option)",
        "A - keeps things simple",
        "A — simplest option for a small shop",
        "A. It is the cheapest.",
        "A (권장 채택)",
        "Aでお願いします",
        "推奨どおり",
        "Use the recommended option",
        "Nightly backups, because the ledger is small",
        "A\n\n<!-- end of part one -->",
        "A\n\n---\n\nTell the team when you are done.",
    ],
)
def test_assent_echoes_and_reasons_stay_routine(answer):
    assert is_routine(PLAIN, answer)


@pytest.mark.parametrize(
    "answer",
    [
        "A+",
        "A, B",
        "A -> B",
        "A (B)",
        "A...",
        "A, no",
        "A for now",
        "A (weekly)",
        "A with encryption",
        "A with defaults and approved plan",
        "A — no nightly backups",
        "A — hourly backups",
        "A, because it is cheap, and encrypt them",
        "A because it is cheap and encrypt them",
        "A because it is cheap. Keep seven copies.",
        "A\nRationale: fine as long as they are encrypted",
        "A\n\n```\nkeep = 7\n```",
        "A <!-- only until March -->",
        "A\n\n[Answer]: B",
        "A\n\n---\n\n**Correction:** hourly after all.",
        "A\n\n### Amendment\nEncrypt them.",
        "A\n\n## Summary\n- Q1 = B",
        "A\n\n## Notes\nQ1 was changed after review.",
        "A (to be confirmed by legal)",
        "A — 보정: 주 1회",
        "A（週末は除く）",
        "not the recommended one",
        "is the recommended one ok",
        "you recommend",
        "yes",
    ],
)
def test_anything_else_in_an_answer_goes_to_a_person(answer):
    markdown = f"## Question 1\nHow often?\n\n{PLAIN}\n\n[Answer]: {answer}\n"
    assert not classify_markdown(markdown)[0].routine


@pytest.mark.parametrize(
    ("option", "answer", "routine"),
    [
        ("Email and SMS", "A — email", False),
        ("Cache reads; do not cache writes", "A — cache reads, cache writes", False),
        ("No caching", "A — caching", False),
        ("Postgres for orders, Redis for carts", "A — Redis for orders, Postgres for carts", False),
        ("Keep 30 days, then 90 in cold storage", "A — keep 90 days", False),
        ("Yes — enforce every rule as a blocking check", "A — enforce every rule", True),
        ("좌석은 이용자가 직접 고르기: 대기열이 없다", "A — 좌석은 이용자가 직접 고르기로 한다.", True),
        ("좌석은 이용자가 직접 고른다", "A — 좌석은 이용자가 직접 고른다. 예약도 포함한다.", False),
        ("右側のパネル（横に開く）", "A（右側パネル）", True),
    ],
)
def test_a_summary_may_shorten_the_option_but_not_change_it(option, answer, routine):
    assert is_routine(f"A) {option} (recommended)\nB) Something different", answer) is routine


@pytest.mark.parametrize(
    ("markdown", "routine"),
    [
        ("Which?\nA) x (recommended)\nB) y\n[Answer]: A\nAnd here?\nA) x\nB) y\n[Answer]: A", [True, False]),
        (
            "1. Which?\n   a) x (recommended)\n   b) y\n   Answer: a\n2. Where?\n   a) x\n   b) y\n   Answer: a",
            [True, False],
        ),
        ("**Q1** Which? A) x (recommended) B) y → [Answer]: A", [True]),
        ("## Q1\nA) x (recommended)\nB) y\n## Q2\nA) x\nB) y\n[Answer]: A", [False]),
        ("## Q1\nSize?\nA) x\nB) y\nColour?\nA) x (recommended)\nB) y\n[Answer]: A", [False]),
        ("## Q1\nA) x (recommended)\nB) y\n[Answer]: A\n---\nAll good?\n[Answer]: A", [True, False]),
        ("## Q1\n### Option A: x (recommended)\nCheap.\n### Option B: y\nDear.\n### Answer: A", [True]),
        ("## Q1\nA) x (recommended)\nB) y\n### Answer\nA", [True]),
        ("## Q1\n|Option|What|Recommended|\n|-|-|-|\n|A|x|✅|\n|B|y||\n[Answer]: A", [True]),
        ("## Q1\n|Option|Cost|\n|-|-|\n|Redis (recommended)|low|\n|Kafka|high|\n\n[Answer]: Redis", [True]),
        ("## Q1\nWhich?\nRecommended: B\n|Option|What|\n|-|-|\n|A|x|\n|B|y|\n\nAnswer: yes", [True]),
        ("## Q1\nOptions: CSV (recommended), XLSX, PDF\n\n[Answer]: CSV", [True]),
        ("## Q1\nShould we use REST, gRPC (recommended) or SOAP?\n\n[Answer]: gRPC", [True]),
        ("## Q1\nIs polling (recommended) or push better?\n\n[Answer]: polling", [True]),
        ("## Q1\nShould it poll (recommended) or push?\n\n[Answer]: yes", [False]),
        ("## Q1\nHow long?\nRecommendation: 30 days\n\n[Answer]: 30 days", [True]),
        ("## Q1\n1. 3 retries\n2. 1 retry\n3. None (recommended)\n\n[Answer]: 3", [False]),
        ("## Q1\nA) x (recommended)\nA) y\nB) z\n\n[Answer]: A", [False]),
        ("```\n[Answer]: A\n```\n`[Answer]:` is where the letter goes.", []),
        ("```\n## Q1\nA) x (recommended)\nB) y\n[Answer]: A", [False]),
        ("<!--\n## Q1\nA) x (recommended)\nB) y\n\n[Answer]: A\n-->", []),
    ],
)
def test_layouts(markdown, routine):
    assert [question.routine for question in classify_markdown(markdown)] == routine
