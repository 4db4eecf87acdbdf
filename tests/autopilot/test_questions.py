import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remit.autopilot.questions import Verdict, classify_answer, classify_markdown

# Invented files, model-labelled.
CASES = [json.loads(line) for line in (Path(__file__).parent / "question_cases.jsonl").read_text("utf-8").splitlines()]
FILES = [case["markdown"] for case in CASES]
ANSWER_LINE = re.compile(r"^([-* ]*(?:[\[［]Answer[\]］]|Answer|Your choice)\**[:：]\**)(.*?)(?=\r?$)", re.M)
CONDITIONS = [
    "but only for admins",
    "if legal agrees",
    "unless it is slow",
    "except on Sundays",
    "for the pilot",
    "with a cap of 7",
    "as long as it is free",
    "until March",
    "pending review",
    "and log every use",
    "only",
    "단, 관리자만",
    "ただし会員のみ",
]
JOINS = [" {}", ", {}", " — {}", " ({})", ". {}", "\n{}", "\n\n{}", " because it is simple, {}", "\nRationale: fine {}"]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def with_answer(markdown, position, change):
    tag = list(ANSWER_LINE.finditer(markdown))[position]
    return f"{markdown[: tag.start(2)]} {change(tag[2])}{markdown[tag.end(2) :]}"


ROUTINE = [
    (case["markdown"], position)
    for case in CASES
    for position, routine in enumerate(case["routine"])
    if routine and list(ANSWER_LINE.finditer(case["markdown"]))[position][2].strip()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["shape"])
def test_labelled_files(case):
    assert [question.routine for question in classify_markdown(case["markdown"])] == case["routine"]


def test_a_question_can_be_understood_by_itself():
    [question] = classify_markdown("## Q1. Format\nWhich one?\n\nA) **CSV** (recommended)\nB) PDF\n\n[Answer]: b\n")
    assert (question.text, question.options) == ("Q1. Format\nWhich one?", ("A) CSV", "B) PDF"))
    assert (question.recommended, question.answer, question.chosen) == ("A) CSV", "b", "B) PDF")
    assert question.reason == "the answer is not the recommended option"


def test_choosing_another_option_is_never_routine():
    for markdown, position in ROUTINE:
        question = classify_markdown(markdown)[position]
        for other in set(question.options) - {question.recommended}:
            for answer in {other, *other.split(") ", 1)}:
                changed = with_answer(markdown, position, lambda _, answer=answer: answer)
                assert not classify_markdown(changed)[position].routine, changed


@seeded
@given(st.sampled_from(ROUTINE), st.sampled_from(JOINS), st.sampled_from(CONDITIONS))
def test_adding_a_condition_is_never_routine(entry, join, condition):
    markdown, position = entry
    changed = with_answer(markdown, position, lambda answer: answer + join.format(condition))
    assert not classify_markdown(changed)[position].routine


@seeded
@given(st.lists(st.text("abAB12 .+#()-", min_size=1, max_size=6), min_size=2, max_size=4, unique=True), st.data())
def test_an_entry_with_another_option_or_a_condition_is_never_routine(options, data):
    recommended, other = data.draw(st.permutations(options))[:2]
    condition = data.draw(st.sampled_from(JOINS)).format(data.draw(st.sampled_from(CONDITIONS)))
    assert not classify_answer(options, recommended, other).routine
    assert not classify_answer(options, recommended, recommended + condition).routine


@pytest.mark.parametrize("answer", ["", "B", "B, but see below\nA longer note.\n\nIs that right?"])
def test_keys_are_unique_and_survive_answering(answer):
    for markdown in FILES:
        keys = [question.key for question in classify_markdown(markdown * 2)]
        answered = ANSWER_LINE.sub(lambda tag: f"{tag[1]} {answer}", markdown * 2)
        assert [question.key for question in classify_markdown(answered)] == keys
        assert len(set(keys)) == len(keys)


def test_a_key_survives_a_moved_recommendation_and_a_new_question():
    [before] = classify_markdown("## Format\nA) CSV (recommended)\nB) PDF\n[Answer]:")
    _, after = classify_markdown("## Size\n[Answer]:\n## Format\nA) CSV\nB) PDF (recommended)\n[Answer]: B")
    assert (after.key, after.options) == (before.key, before.options)


def test_bom_and_crlf_read_the_same():
    for markdown in FILES:
        clean = markdown.replace("\r\n", "\n")
        assert classify_markdown("\ufeff" + clean.replace("\n", "\r\n")) == classify_markdown(clean)


@seeded
@given(
    st.lists(st.sampled_from(sorted({*re.findall(r"\s+|\S+", "".join(FILES)), "\n[Answer]: ", "\ud800"})), max_size=60)
)
def test_any_text_gives_questions_that_agree_with_themselves(pieces):
    for question in classify_markdown(" ".join(pieces) + "\n[Answer]: A"):
        assert question.reason
        assert {question.chosen, question.recommended} <= {None, *question.options}
        assert not question.routine or question.chosen == question.recommended is not None


@pytest.mark.parametrize(
    ("options", "recommended", "answer", "routine", "chosen"),
    [
        (["CSV", "PDF"], "CSV", "CSV", True, "CSV"),
        (["CSV", "PDF"], "CSV", "csv, because it is simple", True, "CSV"),
        (["CSV", "PDF"], "CSV", "PDF", False, "PDF"),
        (["CSV", "PDF"], "CSV", "CSV, but zipped", False, "CSV"),
        (["CSV", "PDF"], "CSV", "", False, None),
        (["CSV", "PDF"], None, "CSV", False, "CSV"),
        (["CSV", "PDF"], "XML", "XML", False, None),
        (["CSV", "PDF"], "A", "A", True, "CSV"),
        (["CSV", "PDF (recommended)"], "CSV", "CSV", False, "CSV"),
        (["A) CSV", "B) PDF"], "B", "B) PDF", True, "B) PDF"),
        (["A", "B"], "B", "B", True, "B"),
        (["C++", "C#", "C"], "C", "C#", False, "C#"),
        (["Retry (3 times)", "Retry (5 times)"], "Retry (3 times)", "Retry (3 times)", True, "Retry (3 times)"),
        (["Retry (3 times)", "Retry (5 times)"], "Retry (3 times)", "Retry", False, None),
        (["Redis", "Redis (clustered)"], "Redis", "Redis", True, "Redis"),
        (
            ["Yes, if paid. Else no", "No"],
            "Yes, if paid. Else no",
            "Yes, if paid. Else no",
            True,
            "Yes, if paid. Else no",
        ),
        ([], "CSV", "CSV", False, None),
    ],
)
def test_structured_entries(options, recommended, answer, routine, chosen):
    verdict = classify_answer(options, recommended, answer)
    assert verdict == Verdict(routine, chosen, verdict.reason)
