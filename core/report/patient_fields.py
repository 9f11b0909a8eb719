"""The head of a patient's report: who it is, and what the figures rest on."""

from __future__ import annotations

from homolog.core.analysis.patient.person import Particulars
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.study.controls import AGE, SEX, role_of
from homolog.core.anatomy.dates import visit_ages
from homolog.core.report.correction_wording import correction_lines
from homolog.core.report.patient_tables import taken_as_line

SEXES = {"F": "Female", "M": "Male"}


def person_fields(patient: Patient) -> dict[str, str]:
    """Only what the user has typed. What a header tells stays out."""
    typed = {role_of(name): (name, str(value)) for name, value in patient.values.items() if str(value).strip()}
    sex = age = ""
    if SEX in typed:
        name, sex = typed[SEX]
        sex = SEXES.get(Particulars().given({name: sex}).sex or "", sex) if Particulars.takes(name, sex) else sex
    is_typed_age = AGE in typed or (bool(patient.dates) and visit_ages(list(patient.dates))[-1] is not None)
    if is_typed_age and patient.particulars.age is not None:
        age = f"{patient.particulars.age:.3g} years"
    return {"Patient": patient.name, "ID": patient.patient_id, "Sex": sex, "Age": age, "Reader": patient.reader}


def running_title(patient: Patient) -> str:
    return ", ".join(filter(None, [patient.name, patient.patient_id])) or "Unnamed patient"


def _by_visit(texts: list[str], unknown: str) -> str:
    texts = [text or unknown for text in texts] or [unknown]
    if len(set(texts)) == 1:
        return texts[0]
    return "; ".join(f"{text} (visit {number})" for number, text in enumerate(texts, 1))


def basis_fields(patient: Patient) -> dict[str, str]:
    visits = patient.subject.visits if patient.subject else ()
    dates = ", ".join(patient.dates)
    methods = [
        f"model-labelled, by Homolog's network {visit.network}" if visit.network else visit.labelling.method
        for visit in visits
    ]
    labels = _by_visit(methods, "given, by an unknown method")
    norms = f"None, as {patient.obstacle_to_centiles}." if patient.obstacle_to_centiles else "None."
    if patient.norms:
        norms = f"{patient.norms[0].upper()}{patient.norms[1:]}."
    return {
        "Visits" if patient.visits > 1 else "Visit": f"{dates or 'Undated'}.",
        "Scanner": _by_visit([visit.acquisition.title for visit in visits], "Not known") + ".",
        "Labels": f"{labels[0].upper()}{labels[1:]}.",
        "Edits": " ".join(correction_lines(patient.subject)) or "None.",
        "Norms": f"{norms} {taken_as_line(patient)}" if patient.shipped_norms else norms,
    }
