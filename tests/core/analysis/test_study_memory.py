"""A study keeps its subjects' surfaces, and not their voxels."""

import gc
import weakref

from homolog.core import study_cohort
from homolog.core.analysis.study import loading
from homolog.core.examples import cases


def test_each_subjects_labels_are_freed_without_the_garbage_collector(tmp_path, monkeypatch):
    read = loading.read_subject
    labellings = []

    def watched(*arguments):
        visit = read(*arguments)
        labellings.append(weakref.ref(visit.labelling))
        return visit

    monkeypatch.setattr(loading, "read_subject", watched)
    monkeypatch.setattr(cases, "GROUP_SIZE", 2)
    table = cases.study(tmp_path).table
    gc.disable()
    try:
        study_cohort(table, scheme="sample")
        assert [labelling() for labelling in labellings] == [None] * 4
    finally:
        gc.enable()
