import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import brains
import pytest
from hypothesis import settings
from scans import training_table
from shapes import DENT, bean, bent, dented, named, polydata, turned

from homolog.app.cli import main
from homolog.core import match, study_cohort
from homolog.core.base.progress import Progress
from homolog.core.labelling.extra import has_networks

collect_ignore = [] if has_networks() else ["core/labelling/test_network.py"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def pair():
    """A shape and its deformed, turned copy. Vertex i of one is vertex i of the other."""
    return match(named(bean(), turned(bent(bean()), 1)), chains=2, samples=10)


@pytest.fixture(scope="session")
def trio():
    """Three shapes with the same broad form and bumps of their own."""
    return match(named(bean(1, 3), bent(bean(2, 3)), turned(bean(3, 3), 2)), chains=2, samples=5)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def study_table(tmp_path_factory):
    """Ten shapes in any pose, of which the patients have a dent at the vertex DENT, and one file that is cut short."""
    folder, lines = tmp_path_factory.mktemp("patients_of_smith"), ["id,file,group,age"]
    for number in range(10):
        surface = dented(bean(number, 3, bumps=0.005), DENT, 2.0 * (number % 2), 6)
        polydata(turned(surface, number)).save(folder / f"{number}.ply")
        lines.append(f"{number:03},{number}.ply,{('control', 'patient')[number % 2]},{50 + 7 * number % 23}")
    (folder / "cut.ply").write_bytes((folder / "0.ply").read_bytes()[:999])
    (folder / "subjects.csv").write_text("\n".join([*lines, "=cut,cut.ply,control,60"]))
    return folder / "subjects.csv"


@pytest.fixture(scope="session")
def cohort(study_table):
    return study_cohort(study_table, group="group", clusters=2, permutations=999)


@pytest.fixture(scope="session")
def network_file(tmp_path_factory):
    pytest.importorskip("monai")
    from homolog.core.labelling.training import train

    table = training_table(tmp_path_factory.mktemp("scans"))
    train(table, table.with_name("network.pt"), None, 120, 0, Progress(), width=4)
    return table.with_name("network.pt")


@pytest.fixture(scope="session")
def brain_scheme(tmp_path_factory):
    return brains.scheme(tmp_path_factory.mktemp("scheme"))


@pytest.fixture(scope="session")
def brain_files(tmp_path_factory):
    """Two visits, between which the left hippocampus wastes."""
    folder = tmp_path_factory.mktemp("brains")
    volumes = {"Roe_2020": brains.relabelled(0), "Roe_2022": brains.relabelled(1, {40: 0.8})}
    return [brains.written(folder / f"{name}.nii", volume) for name, volume in volumes.items()]


@pytest.fixture(scope="session")
def norms_file(tmp_path_factory, brain_scheme):
    """Ten controls, aged 50 to 77, as the command saves them."""
    folder = tmp_path_factory.mktemp("norms")
    rows = [f"c{n},{brains.written(folder / f'c{n}.nii', brains.control(n)).name},{50 + 3 * n}" for n in range(10)]
    (table := folder / "controls.csv").write_text("\n".join(["id,file,Age", *rows]))
    options = "--structures", "hippocampus", "--scheme", brain_scheme, "--save", folder / "norms.homolog"
    assert main(["cohort", str(table), *map(str, options)]) == 0
    return folder / "norms.homolog"


@pytest.fixture(scope="session")
def brain_table(tmp_path_factory):
    return brains.study_table(tmp_path_factory.mktemp("patients_of_jones"))


@pytest.fixture(scope="session")
def brain_study(brain_table):
    options = {"structures": "hippocampus", "scheme": "sample", "permutations": 999}
    return study_cohort(brain_table, group="group", classify=True, **options)
