"""The files in `samples` that the released commits wrote, and the values that those commits read from them.

To write them, put such a commit's `packaging/typecheck` on PYTHONPATH and run this file with `all` (15da53b) or
`noise` (abff430). They stand for what users have saved, so they are never written again with later code.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np

import homolog.core as homolog

SAMPLES = Path(__file__).parent / "samples"
VALUES = SAMPLES / "version2-released.npz"
FORMULA = "group * age + sex:age"
KEPT_ROWS = 60
DENTED_VERTEX = 25


def sample(name):
    return SAMPLES / f"version2-{name}.homolog"


def thinned(arrays, prefix):
    return {f"{prefix}/{name}": values[:: max(len(values) // KEPT_ROWS, 1)] for name, values in arrays.items()}


def numbers_of(frame, prefix):
    return {f"{prefix}/{name}": column.to_numpy(float) for name, column in frame.select_dtypes("number").items()}


def patient_values(patient):
    values = numbers_of(patient.to_frame(), "structures")
    for name in ("left hippocampus", "right hippocampus", "left putamen"):
        mesh = patient[name].to_pyvista()
        values |= thinned({"points": mesh.points, **mesh.point_data}, name)
        values[f"{name}/volumes"] = np.array(patient[name].volumes)
    return values


def cohort_values(cohort, prefix="cohort"):
    values = numbers_of(cohort.to_frame(), f"{prefix}/subjects")
    values |= thinned({"mean": cohort.space.mean.vertices, "match": cohort.points[3], **cohort.maps}, prefix)
    values[f"{prefix}/ids"] = np.array(cohort.ids)
    if finding := cohort.finding:
        values[f"{prefix}/tests"] = np.array([finding.p_value, finding.size_p, finding.size_percent])
    return values


def brain_values(brains):
    values = numbers_of(brains.to_frame(), "structures")
    for structure in brains.structures:
        values |= cohort_values(brains[structure.name.text], structure.name.text)
    return values


def template_values(templates):
    return thinned({template.structure: template.surface.vertices for template in templates.structures}, "vertices")


def workbook_values(workbook):
    return patient_values(workbook.patient.result) | cohort_values(workbook.study.cohort)


READERS = {
    "patient": patient_values,
    "brains": brain_values,
    "norms": brain_values,
    "template": template_values,
    "formula": cohort_values,
    "patient-and-study": workbook_values,
}


def values_in(name, path):
    from homolog.core.project.file import open_workbook

    opened = open_workbook(path) if name == "patient-and-study" else homolog.open_project(path)
    return READERS[name](opened)


def beans_table(folder):
    from shapes import bean, dented, turned, write_study

    ages = [50 + 7 * number % 23 for number in range(20)]
    depths = [(number % 2) * (age - 45) / 10 for number, age in enumerate(ages)]
    surfaces = [turned(dented(bean(n, 2, 0.01), DENTED_VERTEX, depth, 6), n) for n, depth in enumerate(depths)]
    columns = {"group": ["control", "patient"] * 10, "age": ages, "sex": list("FFMM" * 5), "site": list("aabab" * 4)}
    return write_study(folder, surfaces, **columns)


def coarsen(path):
    """Voxels of 2 mm keep the files small."""
    image = nib.load(path, mmap=False)
    nib.save(nib.Nifti1Image(np.asarray(image.dataobj)[::2, ::2, ::2], image.affine @ np.diag([2, 2, 2, 1])), path)
    return path


def write_noise(name):
    from shapes import bean, named

    scans = named(*(bean(number, 3, 0.01) for number in range(4)))
    (SAMPLES / name).write_text(homolog.repeatability(scans).as_json())


def write_all(folder):
    import brains

    from homolog.core.project.patient_work import PatientVisit, PatientWork
    from homolog.core.project.workbook import StudyWork, Workbook

    def written(name, volume):
        return coarsen(brains.written(folder / f"{name}.nii", volume))

    scheme = brains.scheme(folder)
    rows = [f"c{n},{written(f'c{n}', brains.control(n)).name},{50 + 3 * n}" for n in range(10)]
    (folder / "controls.csv").write_text("\n".join(["id,file,age", *rows]))
    norms = homolog.study_cohort(folder / "controls.csv", structures="left hippocampus", scheme=scheme)
    files = [
        written("first", brains.relabelled(0)),
        written("last", brains.relabelled(1, {40: 0.8})),
    ]
    subject = homolog.load_subject(files, ["2020-03-01", "2022-03-01"], scheme=scheme)
    patient = homolog.examine_patient(subject, norms=norms, values={"age": 62}, name="Made Up", comment="A sample.")
    options = {"structures": "hippocampus", "scheme": "sample", "permutations": 199}
    table = brains.study_table(folder)
    for path in folder.glob("s*.nii"):
        coarsen(path)
    whole = homolog.study_cohort(table, group="group", **options)
    (folder / "beans").mkdir()
    formula = homolog.study_cohort(beans_table(folder / "beans"), formula=FORMULA, covariates="site", permutations=199)
    visits = tuple(map(PatientVisit.of, subject.visits))
    work = replace(PatientWork.of(patient), visits=visits, values={"age": "62"})
    workbook = Workbook(patient=work, study=StudyWork(formula.study, formula), page="patient")
    works = {"patient": patient, "brains": whole, "norms": norms, "formula": formula, "patient-and-study": workbook}
    for name, work in works.items():
        homolog.save(work, sample(name), overwrite=True)
    homolog.export_cohort(whole, folder / "export")
    sample("template").write_bytes((folder / "export/template.homolog").read_bytes())
    write_noise("version2-noise.json")
    rescans = [written(f"r{number}", brains.relabelled(number)) for number in range(4)]
    (SAMPLES / "version2-brain-noise.json").write_text(homolog.repeatability(rescans, scheme=scheme).as_json())
    values = {f"{name}/{key}": array for name in READERS for key, array in values_in(name, sample(name)).items()}
    np.savez_compressed(VALUES, **values)


if __name__ == "__main__":
    if sys.argv[1] == "noise":
        write_noise("version1-noise.json")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            write_all(Path(scratch))
