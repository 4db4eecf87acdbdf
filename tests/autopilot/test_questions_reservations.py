"""Amendments, conditions and doubts that are worded like harmless text. The labels are model-labelled."""

import pytest

from remit.autopilot.questions import classify_markdown

ENGLISH = "PostgreSQL with nightly backups"
KOREAN = "PostgreSQL에 저장하고 매일 백업"
JAPANESE = "PostgreSQLに保存し、毎晩バックアップする"


def is_routine(option, answer="A", *, marker="(recommended)", rest="B) Flat files", tag="[Answer]:"):
    markdown = f"## Question 1\nWhere do bookings live?\n\nA) {option} {marker}\n{rest}\n\n{tag} {answer}\n"
    return classify_markdown(markdown)[0].routine


@pytest.mark.parametrize(
    ("option", "answer"),
    [
        (ENGLISH, "A (Mode: read-only)"),
        (ENGLISH, "A (decided on: MySQL)"),
        (ENGLISH, "A (approved by nobody)"),
        (ENGLISH, "A, confirmed by Friday"),
        (ENGLISH, "A is that ok"),
        ("Launch on 2027-03-01", "A (2027-06-01)"),
        (ENGLISH, "A\nRationale: skip the backups"),
        (ENGLISH, "A\nRationale: encrypt everything"),
        (ENGLISH, "A, because backups are not useful"),
        (ENGLISH, "A, because weekly is enough"),
        (ENGLISH, "A, because I don't know"),
        (KOREAN, "A\n이유: 잘 모르겠음"),
        (KOREAN, "A — 백업은 하지 않기 때문"),
        (JAPANESE, "A\n理由: バックアップは省略する"),
        (JAPANESE, "A（仮決めのため）"),
    ],
)
def test_a_reason_or_provenance_cannot_carry_a_change_or_a_doubt(option, answer):
    assert is_routine(option)
    assert not is_routine(option, answer)


@pytest.mark.parametrize(
    ("option", "answer", "routine"),
    [
        (KOREAN, "A — PostgreSQL 저장, 매일 백업으로 확정", True),
        (KOREAN, "A — PostgreSQL 저장하면 매일 백업", False),
        (KOREAN, "A — PostgreSQL 저장, 매일 백업빼고", False),
        ("명단은 비공개", "A — 명단은 공개", False),
        ("서울에서 부산으로 복제", "A — 부산에서 서울로 복제", False),
        ("주문은 서울, 정산은 부산", "A — 주문은 부산, 정산은 서울", False),
        ("東京から大阪へ複製", "A（大阪から東京へ複製）", False),
        ("残高を非表示にする", "A（残高を表示）", False),
        ("毎晩バックアップ、週末は休む", "A（毎週バックアップ）", False),
        ("一覧は静的な表にし、詳細はサーバ側で描画する", "A（一覧は静的表、詳細はサーバ側描画）", True),
        ("Read and write access for admins only", "A — read and write only", False),
    ],
)
def test_a_summary_keeps_endings_directions_and_pairings(option, answer, routine):
    assert is_routine(option, answer) is routine


@pytest.mark.parametrize(
    ("marker", "routine"),
    [
        ("(if you have an operator, recommended)", False),
        ("(for large teams, recommended)", False),
        ("(recommended — by the vendor)", False),
        ("(recommended — simple, but only when traffic is high)", False),
        ("(recommended; unsure)", False),
        ("(권장: 대규모 서비스일 때)", False),
        ("(대규모인 경우, 권장)", False),
        ("(권장) 안 함", False),
        ("（本番向け・推奨）", False),
        ("（推奨：大規模向け）", False),
        ("（MVP向け・推奨）", True),
        ("(recommended for the pilot)", True),
        ("(now recommended)", True),
        ("(개인정보를 다루므로 권장)", True),
        ("★AI推薦", True),
    ],
)
def test_the_words_beside_a_marker_decide_whether_it_is_meant(marker, routine):
    assert is_routine(ENGLISH, marker=marker) is routine


@pytest.mark.parametrize(
    ("statement", "routine"),
    [
        ("Recommendation: A — better than B or C", True),
        ("Recommendation: A (probably)", False),
        ("권장: A — 트래픽이 많을 때만", False),
        ("推奨: A。ただし予算があるときのみ", False),
    ],
)
def test_a_statement_may_compare_but_not_hedge(statement, routine):
    assert is_routine(ENGLISH, marker="", rest=f"B) Flat files\nC) Redis\n\n{statement}") is routine


@pytest.mark.parametrize(
    "note",
    ["### Note\nFor paying users.", "---\nOnly if legal agrees.", "## Notes\n- Q1: not sure, please confirm"],
)
def test_a_reservation_further_down_goes_to_a_person(note):
    assert not is_routine(ENGLISH, f"A\n\n{note}")


def test_a_reservation_inside_the_tag_goes_to_a_person():
    assert is_routine(ENGLISH, tag="[Answer] (one letter):")
    assert not is_routine(ENGLISH, tag="[Answer] (tentative):")


def test_a_second_favourite_goes_to_a_person():
    assert not is_routine(ENGLISH, rest="B) Flat files (also recommended)")


@pytest.mark.parametrize("option", ["Let the AI pick", "아직 미정", "特に希望なし"])
def test_an_option_that_decides_nothing_goes_to_a_person(option):
    assert not is_routine(option)


@pytest.mark.parametrize("label", ["**A (권장)**:", "**A（推奨）**:", "A [Recommended]:", "A (AI 추천) —"])
def test_a_marker_may_stand_between_a_label_and_its_option(label):
    markdown = f"### Q1. Storage\n- {label} PostgreSQL\n- B: Flat files\n\n[Answer]: "
    assert classify_markdown(markdown + "A")[0].routine
    assert not classify_markdown(markdown + "B")[0].routine


@pytest.mark.parametrize(
    "answer",
    [
        "A (autopilot 권장값)",
        "A (추천 전부 채택)",
        "A（推奨採用。自己回答）",
        "A (autonomous - recommended)",
        "A, approved in chat",
    ],
)
def test_a_note_of_who_answered_stays_routine(answer):
    assert is_routine(ENGLISH, answer)
