"""The manual's `sh` and `python` examples, run in the order in which a reader meets them."""

import re
import shlex
import shutil
from importlib.resources import files
from pathlib import Path

import pytest
from scans import AFFINE, map_of, scan_of
from shapes import write_nifti

from homolog.app.cli import main
from homolog.core.labelling.extra import has_networks

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *(ROOT / link for link in re.findall(r"\| \[.*?\]\((docs/\w+\.md)\)", (ROOT / "README.md").read_text("utf-8"))),
]


def test_every_example_runs(study_table, request, tmp_path, monkeypatch):
    shutil.copytree(study_table.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for name, donor in (("a", 9861), ("b", 10021)):
        shutil.copy(files("homolog.resources") / f"sample/donor_{donor}.nii.gz", f"{name}.nii.gz")
    shutil.copy("3.ply", "new.ply")
    if has_networks():
        shutil.copy(request.getfixturevalue("network_file"), "network.pt")
    scan, mask = scan_of(70)
    write_nifti("scan.nii", scan, AFFINE)
    write_nifti("probability.nii.gz", map_of(mask), AFFINE)
    examples = [
        block for page in PAGES for block in re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.S)
    ]
    assert len(examples) >= 10
    for language, code in examples:
        if language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                if has_networks() or "--network" not in line:
                    assert main(shlex.split(line)[1:]) == 0, line


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_every_page_is_listed_and_its_links_lead_somewhere(page):
    assert page in PAGES
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            assert anchor.replace("-", " ") in re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.M), anchor
