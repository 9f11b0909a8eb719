import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
FOLDERS = ("app", "core", "resources", "widgets")


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {f"homolog/{path.relative_to(source).as_posix()}" for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True, capture_output=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("homolog/")} == expected
        wheel.extractall(installed)

    sample = installed / "homolog/resources/sample/donor_9861.nii.gz"
    code = "import sys, homolog.app.cli as cli; print(cli.__file__, file=sys.stderr); sys.exit(cli.main())"
    command = [sys.executable, "-c", code, "info", sample, "--label", "40", "--json"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(installed)}, capture_output=True, text=True
    )
    assert str(installed) in done.stderr and json.loads(done.stdout)["voxels"] > 1000

    command[4:7] = [sample.with_name("colin27.nii.gz"), "--label", "left hippocampus"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(installed)}, capture_output=True, text=True
    )
    assert 2500 < json.loads(done.stdout)["volume_mm3"] < 7000
