"""A patient is a subject's measurement with norms. The window, the command line and Python all come through here."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from homolog.core.analysis.change.ageing import usual_rate
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.measuring.following import alignments_of, evidence_of
from homolog.core.analysis.measuring.measure import measure
from homolog.core.analysis.measuring.others import occupancy, other_volumes
from homolog.core.analysis.measuring.result import StructureResult, checks_by_visit
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.analysis.patient.labellings import obstacle_to_centiles
from homolog.core.analysis.patient.local_controls import LocalControls
from homolog.core.analysis.patient.norms import BrainNorms, fitting_norms
from homolog.core.analysis.patient.person import Particulars
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.patient.scan import with_scan
from homolog.core.analysis.patient.usual import UsualNorms
from homolog.core.analysis.study.norms import Values
from homolog.core.analysis.study.result import Cohort
from homolog.core.anatomy.structure_names import EVERY_DEEP, KINDS, SIDES, StructureName
from homolog.core.anatomy.subject import Subject
from homolog.core.atlas.curves import shipped_norms
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.threads import one_blas_thread
from homolog.core.labelling.judging import scan_checks

VOLUMES_SHARE = 0.15


def examine(
    subject: Subject,
    noise: Repeatability,
    norms: Cohort | LocalControls | None,
    values: Values,
    progress: Progress,
    against: str | None = None,
    reuse: Reuse | None = None,
) -> Iterator[Patient]:
    """First the volumes alone, and then the same with the maps.

    A study as `norms` replaces the shipped ones, and `against` names its controls. Local controls narrow them.
    """
    study = norms if isinstance(norms, Cohort) else None
    local = norms if isinstance(norms, LocalControls) else None
    if against is not None and study is None:
        raise InputError("against", "it names the controls in a study", "Give that study as `norms`")
    of_visits = Particulars.of_visits(subject.visits)
    known = of_visits.given(values) if study is None else of_visits.given_age(values)
    measured = measure(known.aged(subject), progress.between(0, VOLUMES_SHARE), noise=noise, reuse=reuse)
    brain = measured.brain
    last = subject.visits[-1]
    ages = known.ages_at(subject)
    fitting = BrainNorms({}) if study is None else fitting_norms(study, brain, last, values, of_visits, against)
    obstacle = obstacle_to_centiles(last, known) if study is None else ""
    usual = UsualNorms.of(last, known, ages, local) if study is None and not obstacle else None
    scoring = usual or fitting

    def placed(result: StructureResult) -> StructureResult:
        score = scoring.score(brain, result.name)
        return replace(result, normative=score, ageing=usual_rate(result.name, ages), occupancy=occupancy(result, last))

    results = {name: placed(measured.volumes(name)) for name in EVERY_DEEP}
    patient = Patient(
        structures=tuple(results.values()),
        dates=tuple(visit.date for visit in subject.visits if visit.date),
        years=brain.years,
        checks=(*brain.checks, *fitting.checks),
        noise=measured.noise.whose([name.kind for name, result in results.items() if result.label is not None]),
        norms=scoring.words,
        sources=(*subject.sources, *(study.sources if study else ())),
        subject=Subject(tuple(replace(visit, scan=None) for visit in subject.visits)),
        repeatability=noise,
        against=against,
        values={name: str(value) for name, value in values.items()},
        others=other_volumes(subject.visits),
        scan_checks=tuple(checks_by_visit(list(map(scan_checks, subject.visits)))),
        labelled_by=tuple(visit.labelling.method for visit in subject.visits),
        networks=tuple(visit.reading.network if visit.reading else "" for visit in subject.visits),
        intracranial=last.intracranial if last.network else None,
        scan_evidence=evidence_of(brain, subject.visits),
        alignments=alignments_of(brain, subject.visits),
        shipped_norms=shipped_norms().version if usual else "",
        local_controls=local,
        obstacle_to_centiles=obstacle,
        particulars=known,
    )
    patient = with_scan(patient, last)
    yield patient

    def both_sides(kind: str) -> list[StructureResult]:
        mapped = measured.with_maps([results[StructureName(kind, side)] for side in SIDES], progress.inner())
        return [fitting.with_shape_map(result, measured) for result in mapped]

    with one_blas_thread():
        measured.flow_draws(progress.between(VOLUMES_SHARE, 2 * VOLUMES_SHARE))
        pairs = progress.between(2 * VOLUMES_SHARE, 1).map(both_sides, KINDS, "Mapping the surfaces")
    yield replace(patient, structures=tuple(result for pair in pairs for result in pair), finished=True)
