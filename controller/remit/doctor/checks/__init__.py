"""Diagnosis without a model: pure functions from what the Doctor's actions return to what it should say.

No check proposes wider access, and none writes a figure into an agent's file.
"""

from collections.abc import Iterator

from remit.doctor.checks import assignment, config, systems
from remit.doctor.checks.diagnosis import Case, Diagnosis
from remit.doctor.checks.privilege import unused_grants

__all__ = ["Case", "Diagnosis", "diagnose"]


def diagnose(cases: list[Case]) -> Iterator[Diagnosis]:
    """A fault that lies with a system or the platform is not also blamed on the agents that met it."""
    shared = list(systems.diagnose(cases))
    yield from shared
    explained = {symptom for diagnosis in shared for symptom in diagnosis.explains}
    for case in cases:
        own = [*config.diagnose(case), *unused_grants(case), *assignment.diagnose(case)]
        yield from (diagnosis for diagnosis in own if not explained & diagnosis.explains)
