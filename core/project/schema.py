"""Format 3 of the `.homolog` file: every stored name, with its units and frame.

The keywords here are the format, and owe nothing to the code's names: after renaming a field, tie it to its stored
name with `.of`. To change what is stored, raise the version in `file.py`, and add a migration and a sample.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from homolog.core.analysis.change.figures import Estimate, RegionChange, ShapeChange
from homolog.core.analysis.change.movement import Movement
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.result import Change
from homolog.core.analysis.change.volumes import Excursion, Interval, VolumeChange
from homolog.core.analysis.matching.assessment import Assessment
from homolog.core.analysis.matching.labels import RegionLabels, RegionStyle
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.settings import Settings
from homolog.core.analysis.measuring.following import ScanEvidence
from homolog.core.analysis.measuring.result import Asymmetry, NormativeScore, StructureResult, SurfaceMap
from homolog.core.analysis.patient.local_controls import LocalControls
from homolog.core.analysis.patient.person import Particulars
from homolog.core.analysis.patient.result import Patient
from homolog.core.anatomy.heads import Head
from homolog.core.anatomy.labelling import Edit, Labelling
from homolog.core.anatomy.layout import RegionKey
from homolog.core.anatomy.reading import Reading
from homolog.core.anatomy.shape import Mask, Shape, StoredMesh
from homolog.core.anatomy.soundness import Soundness
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.table import Table
from homolog.core.anatomy.visit import Visit
from homolog.core.atlas.curves import Offset
from homolog.core.base.acquisition import Acquisition
from homolog.core.base.demographics import Demographics
from homolog.core.base.verdict import Verdict
from homolog.core.clustering.chain import Chain, Sample
from homolog.core.clustering.guide import Guide
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.points import RegionModel
from homolog.core.clustering.result import Clustering
from homolog.core.clustering.state import State
from homolog.core.geometry.frames import Frame
from homolog.core.geometry.volume import Census, Volume
from homolog.core.labelling.refine import Segmentation
from homolog.core.project.codecs import Array, Group, Items, Json, Keyed, Memo, OnDemand, OneOf, Sparse, Wrapped
from homolog.core.project.packing import PackedLabels, packed, packing_of
from homolog.core.project.patient_work import PatientWork
from homolog.core.project.project import Project
from homolog.core.project.schema_parts import (
    ARRAY,
    CHECK,
    CHECKS,
    LABEL_QUALITY,
    MILLIMETRES,
    POINTS,
    SCAN,
    SOURCES,
    STRUCTURE_NAME,
    SURFACE,
    SURFACE_POINTS,
    TARGET_POINTS,
    TO_WORLD,
    TRANSFORM,
    VALUE,
    VALUES,
    values,
)
from homolog.core.project.schema_study import BRAIN_COHORT, COHORT, STUDY, TEMPLATES
from homolog.core.project.workbook import SegmentWork, StudyWork, Workbook
from homolog.core.registration.correspondence import Correspondence
from homolog.core.registration.maps import CorrespondenceMap, FitQuality, PairwiseRegistration, PoseHypothesis

# Inputs
SHAPE = Group(
    Shape,
    **values("name space structure side millimetres_per_unit chosen_pose immature network method"),
    label_quality=Json(LABEL_QUALITY),
    years=VALUE.of("time"),
    notes=VALUES,
    surface=SURFACE,
    arrays=Keyed(ARRAY),
    features=ARRAY,
    landmarks=Keyed(POINTS),
    unrepaired=Group(StoredMesh, surface=SURFACE, repaired_vertex=ARRAY.of("stand_ins"), dropped=ARRAY).of("stored"),
    mask=Group(
        Mask,
        voxels=Array("voxel indices"),
        grid=VALUES,
        affine=TO_WORLD,
        world=VALUE,
        volume_ml=VALUE.of("millilitres"),
    ),
    head=Group(Head, labels=ARRAY, centroids=POINTS, volumes=Array("mm3"), own_labels=VALUES.of("structure_labels")),
    soundness=Json(Group(Soundness, **values("blended stray crossing plane_contact misplacement brain_size"))),
    scan=SCAN,
    file_frame=Group(Frame, name=VALUE, to_ras=TRANSFORM).of("frame"),
    sources=SOURCES,
)
TEXTS = Wrapped(VALUES, np.ndarray.tolist, np.array)
TABLE = Group(Table, name=VALUE, values=ARRAY, columns=VALUES, classes=TEXTS, notes=VALUES, sources=SOURCES)
INPUTS = Items(OneOf(shape=SHAPE, table=TABLE)).of("views")
STRUCTURE_NOISE = Group(
    Repeatability,
    surface_mm=VALUE.of("surface"),
    region_depth_mm=VALUE.of("region_depth"),
    log_volume=VALUE.of("volume"),
    log_region_area=VALUE.of("region_area"),
    **values("pairs source measured as_saved borrowed method bias"),
)
NOISE = Group(
    Repeatability,
    **STRUCTURE_NOISE.parts,
    structures=Wrapped(Keyed(STRUCTURE_NOISE), dict, lambda by_kind: tuple(by_kind.items())),
)
SETTINGS = Group(
    Settings,
    **values("seed mirror route model descriptor detail dimensions chains samples warm_up penalty"),
    repeatability=NOISE,
)

# Registration
MAP = Group(
    CorrespondenceMap,
    points=SURFACE_POINTS,
    warped=OnDemand(TARGET_POINTS),
    radius=MILLIMETRES,
    probability=ARRAY,
    draws=OnDemand(TARGET_POINTS).of("deviations"),
    draws_to_vertices=OnDemand(Sparse()).of("from_probes"),
)
FIT = Group(
    FitQuality,
    **values("strain disagreement radius missing missing_on_template detail_correlation distortion"),
    **values("pose_ambiguity astray free_rotations mirror_odds unlikeness"),
)
REGISTRATION = Group(
    PairwiseRegistration,
    to_template=MAP,
    from_template=MAP,
    pose=TRANSFORM,
    hypotheses=Json(Items(Group(PoseHypothesis, **values("probability degrees partial articulated")))),
    chosen=VALUE,
    fit=FIT.of("quality"),
    route_reason=VALUE,
)
CORRESPONDENCE = Group(
    Correspondence,
    surfaces=Items(SURFACE),
    template=SURFACE,
    registrations=Items(REGISTRATION),
    sites=Items(SURFACE_POINTS),
    streams_used=VALUE,
)


# Clustering
@dataclass(frozen=True)
class _Samples:
    """A chain's samples as two arrays, (samples, points, axes) and (samples, points)."""

    latent: np.ndarray
    regions: np.ndarray


SAMPLES = Wrapped(
    Group(_Samples, latent=ARRAY, regions=ARRAY),
    lambda kept: _Samples(np.array([sample.latent for sample in kept]), np.array([sample.regions for sample in kept])),
    lambda stacked: tuple(map(Sample, stacked.latent, stacked.regions)),
)
STATE = Group(
    State,
    latent=ARRAY,
    partition=Group(Partition, clusters=ARRAY.of("slots"), region_numbers=ARRAY.of("numbers"), last_number=VALUE),
    parameters=Wrapped(Items(ARRAY), tuple, list),
    step_size=VALUE,
)
CHAIN = Group(Chain, state=STATE, random_state=Json(VALUE), traces=ARRAY, samples=OnDemand(SAMPLES).of("kept"))
REGION_KEY = Group(
    RegionKey,
    **dict.fromkeys(("names", "parts", "columns", "rows", "axes"), VALUES),
    **dict.fromkeys(("centres", "sizes", "cells"), ARRAY),
)
CLUSTERING = Group(
    Clustering,
    points=Group(
        RegionModel,
        features=Items(ARRAY),
        vertices=Items(ARRAY),
        to_vertices=OnDemand(Items(Sparse())).of("interpolation_matrices"),
        first_latent=ARRAY,
        **values("tied on_surfaces"),
        guide=Group(Guide, key=REGION_KEY, prior=ARRAY.of("chances"), parts=Items(ARRAY), part_names=VALUES),
        slides=Items(ARRAY),
    ).of("model"),
    chains=Items(CHAIN),
    descriptors=OnDemand(Items(Keyed(ARRAY))),
    warm_up=VALUE,
)
STYLE = Group(RegionStyle, name=VALUE, colour=Items(VALUE), hidden=VALUE)

# Change, and checks
MOVEMENTS = Items(Group(Movement, change=MILLIMETRES, pose=TRANSFORM, on_head=VALUE))
VERDICT = Group(Verdict, **values("level reason"))
ESTIMATE = Group(Estimate, **values("value margin limit"))
INTERVAL = Group(Interval, **values("value low high"))
VOLUME_CHANGE = Group(
    VolumeChange,
    ml=INTERVAL.of("millilitres"),
    percent=INTERVAL,
    percent_per_year=INTERVAL.of("per_year"),
    excursion=Group(Excursion, visit=VALUE, percent=INTERVAL),
    least_loss_percent=VALUE.of("least_loss"),
    **values("scan_factor p evidence between_scans"),
)
REGION_CHANGE = Group(
    RegionChange, area_mm2=VALUE.of("area"), area_change_mm2=ESTIMATE.of("area_change"), swept_mm3=ESTIMATE.of("swept")
)
SHAPE_CHANGE = Group(
    ShapeChange,
    volume_ml=VALUE.of("volume"),
    volume_change_ml=ESTIMATE.of("volume_change"),
    volume_change_percent=ESTIMATE.of("percent"),
    percent_interval=INTERVAL.of("interval"),
    regions=Keyed(REGION_CHANGE),
    **values("no_rescan inward outward"),
)
ASSESSMENT = Group(
    Assessment,
    checks=Json(Items(CHECKS)),
    verdicts=Json(Items(VERDICT)),
    change=Group(
        Change,
        baseline=VALUE,
        movements=MOVEMENTS,
        figures=Json(Items(SHAPE_CHANGE)),
        noise=NOISE,
        ml_per_year=ESTIMATE.of("volume_rate"),
        percent_per_year=ESTIMATE.of("percent_rate"),
        swept_mm3_per_year=Json(Keyed(ESTIMATE)).of("region_rates"),
        series=Json(VOLUME_CHANGE),
    ),
    computed_by=VALUE,
)


class _Assessed(Group):
    """A match, which opens with the assessment that it was saved with."""

    def encode(self, value: Any, memo: Memo) -> Any:
        return super().encode(value, memo) | {"assessment": ASSESSMENT.encode(value.assessment, memo)}

    def decode(self, tree: Any, memo: Memo) -> Any:
        result = super().decode(tree, memo)
        return result.as_assessed(ASSESSMENT.decode(tree["assessment"], memo)) if "assessment" in tree else result


MATCH = _Assessed(
    Match,
    inputs=INPUTS,
    settings=SETTINGS,
    correspondence=CORRESPONDENCE,
    movements=MOVEMENTS,
    clustering=CLUSTERING,
    labels=Group(RegionLabels, chain=VALUE, styles=Json(Keyed(STYLE))),
    computed_by=VALUE,
)
VOLUME = Group(
    Volume,
    voxels=OnDemand(ARRAY),
    affine=TO_WORLD,
    **values("oriented world name of_segments"),
    unusable=Json(Keyed(VALUES)),
    notes=VALUES,
    names=Json(Keyed(VALUE)),
    sources=SOURCES,
)
LABEL_MAP = Group(
    PackedLabels,
    header=VOLUME.of("blank"),
    grid=VALUES,
    deflated_places=ARRAY.of("deflated"),
    census=Group(Census, labels=ARRAY, voxel_counts=ARRAY.of("counts"), centroids=POINTS),
    labels_at_edge=VALUES.of("at_edge"),
    withheld=VALUES,
)
LABELLING = Group(
    Labelling,
    label_maps=Items(Wrapped(LABEL_MAP, packing_of, PackedLabels.unpacked)).of("layers"),
    names=Json(Keyed(VALUE)),
    sources=SOURCES,
    method=VALUE,
    probabilities=VOLUME,
    edits=Items(Group(Edit, voxels=Array("voxel indices"), label=VALUE, before=ARRAY)),
    withheld=VALUES,
    maps=Keyed(VOLUME),
)
READING = Group(
    Reading,
    maps=Keyed(VOLUME),
    disagreement_mm=Json(Keyed(VALUE)).of("disagreement"),
    intracranial=VOLUME,
    head_ml=VALUE.of("head_millilitres"),
    crop=VOLUME,
    cranium=VOLUME,
    to_upright=Array("mm", "world to upright head"),
    checks=Json(CHECKS),
    network=VALUE,
)
VISITS = Items(
    Group(
        Visit,
        labelling=Wrapped(LABELLING, packed, lambda labelling: labelling),
        years=VALUE.of("time"),
        reading=READING,
        acquisition=Json(
            Group(Acquisition, **values("model device tesla flip_angle echo_time inversion_time scanner"))
        ),
        demographics=Json(Group(Demographics, **values("age sex"))),
        scan_sha256=VALUE.of("scan_digest"),
        **values("id subject_id name side site date age network scan_refusal"),
    )
)
PROJECT = Group(
    Project,
    inputs=INPUTS,
    visits=VISITS,
    settings=SETTINGS,
    result=MATCH,
    window=Json(VALUE).of("display"),
)

# A patient
SURFACE_MAP = Group(
    SurfaceMap,
    values=ARRAY,
    region_means=ARRAY.of("means"),
    other=SURFACE,
    region_p=ARRAY,
    matched=VALUE,
    deviations=MILLIMETRES,
)
STRUCTURE_RESULT = Group(
    StructureResult,
    structure=STRUCTURE_NAME.of("name"),
    label=VALUE,
    volumes_ml=VALUES.of("volumes"),
    checks=Json(CHECKS),
    shape=SHAPE,
    regions=ARRAY,
    region_names=VALUES,
    lacks=VALUES,
    missing=VALUE,
    label_qualities=Json(Items(LABEL_QUALITY)),
    untested=VALUE,
    ageing_percent_per_year=VALUE.of("ageing"),
    occupancy=VALUE,
    change=Json(VOLUME_CHANGE),
    both_sides=Json(VOLUME_CHANGE),
    asymmetry=Json(Group(Asymmetry, **values("index percent marked least_shortfall"))),
    standing=Group(
        NormativeScore,
        **values("people centile volume_p age asymmetry_centile asymmetry_p shape_p least_shortfall"),
        ages=ARRAY,
        visit_ages=VALUES,
        band=Array("ml"),
    ).of("normative"),
    **dict.fromkeys(("change_map", "asymmetry_map", "norms_map"), SURFACE_MAP),
)
OFFSETS = Keyed(Group(Offset, **values("mean sd")))
LOCAL_CONTROLS = Json(Group(LocalControls, **values("people method norms"), plain=OFFSETS, with_head=OFFSETS))
PATIENT = Group(
    Patient,
    structures=Items(STRUCTURE_RESULT),
    others=Items(STRUCTURE_RESULT),
    scan_checks=Json(CHECKS),
    labelled_by=VALUES,
    networks=VALUES,
    scan_evidence=Json(Group(ScanEvidence, **values("drift by_skull corrected widening differs_in"))),
    alignments=Keyed(Array("mm", "world of a scan to that of the last")),
    intracranial_ml=VALUE.of("intracranial"),
    **dict.fromkeys(("dates", "years"), VALUES),
    checks=Json(CHECKS),
    **values("noise norms shipped_norms obstacle_to_centiles name patient_id reader comment finished computed_by"),
    local_controls=LOCAL_CONTROLS,
    particulars=Json(Group(Particulars, **values("age sex head"))),
    scan=SCAN,
    scan_check=Json(CHECK),
    subject=Group(Subject, visits=VISITS),
    repeatability=NOISE,
    against=VALUE,
    values=Json(Keyed(VALUE)),
    sources=SOURCES,
)

# The window's work
SEGMENTATION = Group(
    Segmentation, shape=SHAPE, doubt=MILLIMETRES, residual=MILLIMETRES, agreement=VALUE, verdict=VERDICT
)
WORKBOOK = Group(
    Workbook,
    matches=Items(PROJECT),
    patient=Group(
        PatientWork,
        visits=VISITS,
        repeatability=NOISE.of("noise"),
        values=Json(Keyed(VALUE)),
        result=PATIENT,
        local_controls=LOCAL_CONTROLS,
        **values("name patient_id reader comment stale against"),
    ),
    study=Group(
        StudyWork,
        options=Wrapped(STUDY, lambda study: study.without_paths, lambda study: study).of("study"),
        cohort=OneOf(cohort=COHORT, brain_cohort=BRAIN_COHORT),
        templates=TEMPLATES,
        visits=VISITS,
        **values("key stale"),
    ),
    segmenting=Group(
        SegmentWork,
        name=VALUE,
        scan=SCAN.of("around"),
        probabilities=VOLUME,
        result=SEGMENTATION.of("found"),
        sources=SOURCES,
    ),
    **values("shown page"),
    window=Json(VALUE).of("display"),
)
FILE = OneOf(
    project=PROJECT, cohort=COHORT, brain_cohort=BRAIN_COHORT, patient=PATIENT, workbook=WORKBOOK, templates=TEMPLATES
)
