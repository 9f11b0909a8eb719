"""Freezes the Homolog that is installed beside PyInstaller into the folder given, compiled and with all licences."""

import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from importlib.resources import files
from pathlib import Path

from PyQt6.QtCore import QSize
from PyQt6.QtGui import QImageReader

HERE = Path(__file__).resolve().parent
LICENCE_WORDS = ("licen", "copying", "notice", "copyright")


def gather_licences(bundle: Path) -> None:
    index = []
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        about = package.metadata
        terms = about.get("License-Expression") or (about.get("License") or "see its folder").splitlines()[0]
        index.append(f"{package.name} {package.version}: {terms}\n")
        (folder := bundle / "licences" / package.name).mkdir(parents=True, exist_ok=True)
        (folder / "METADATA").write_text(package.read_text("METADATA") or "", "utf-8")
        for file in package.files or ():
            if any(word in str(file).lower() for word in LICENCE_WORDS) and not file.suffix.startswith(".py"):
                shutil.copy(str(file.locate()), folder / "-".join(file.parts[1:]))
    (bundle / "licences" / "INDEX.txt").write_text("".join(index), "utf-8")
    for python in Path(sys.base_prefix).glob("**/python3*/LICENSE.txt"):
        shutil.copy(python, bundle / "licences" / "Python.txt")
    # PyInstaller also takes libraries from the system. Debian keeps their terms by package.
    if shutil.which("dpkg"):
        libraries = [f"*/{path.name}" for path in bundle.glob("_internal/lib*.so*") if not path.is_symlink()]
        owners = subprocess.run(["dpkg", "--search", *libraries], capture_output=True, text=True).stdout
        for owner in {line.split(":")[0] for line in owners.splitlines()}:
            if (terms_file := Path("/usr/share/doc", owner, "copyright")).exists():
                shutil.copy(terms_file, bundle / "licences" / f"{owner}.txt")


def main(target: Path) -> None:
    icon = str(files("homolog.resources") / "icon.svg")
    with tempfile.TemporaryDirectory() as scratch:
        reader = QImageReader(icon)
        reader.setScaledSize(QSize(512, 512))
        reader.read().save(str(Path(scratch, "homolog.png")))
        freeze = ["-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", "--distpath", str(target.resolve())]
        subprocess.run([sys.executable, *freeze, str(HERE / "homolog.spec")], cwd=scratch, check=True)
    bundle = target / "Homolog"
    rehearsal = ["-P", "-m", "homolog.core.examples.rehearsal", "regions", "everything"]
    subprocess.run([bundle / "homolog", *rehearsal], check=True)
    gather_licences(bundle)
    if sys.platform == "linux":
        shutil.copy(icon, bundle / "homolog.svg")
        for name in ("homolog.desktop", "homolog.xml", "add-to-desktop"):
            shutil.copy(HERE / name, bundle)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
