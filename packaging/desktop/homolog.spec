# PyInstaller's specification, for Linux, macOS and Windows. build.py runs it, with the icons in its working folder.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

# PyVista names the parts of VTK that it needs only as it runs.
import homolog.widgets.views.surface_views

packages = ["homolog.app", "homolog.core", "homolog.resources", "homolog.widgets"]
analysis = Analysis(
    [str(Path(SPECPATH, "start.py"))],
    pathex=[SPECPATH],
    hiddenimports=[
        "shipped_cache",
        # The labeller imports it late. PyInstaller's own hook gathers its libraries.
        "onnxruntime",
        *(module for package in packages for module in collect_submodules(package)),
        *(module for module in sys.modules if module.startswith(("vtkmodules.vtk", "pyvista."))),
        *collect_submodules("cyclopts"),
        *collect_submodules("formulaic"),
        *(f"matplotlib.backends.backend_{name}" for name in ("agg", "pdf", "svg")),
        *collect_submodules("psygnal", lambda name: "pyinstaller" not in name, on_error="ignore"),
    ],
    datas=[
        *collect_data_files("homolog.resources"),
        # The API's names are read from its stub as it runs.
        *collect_data_files("homolog.core", includes=["*.pyi"]),
        *collect_data_files("bids", includes=["layout/config/*"]),
        *collect_data_files("bidsschematools"),
        *collect_data_files("highdicom"),
        *collect_data_files("qtawesome"),
        *copy_metadata("homolog", recursive=True),
    ],
    excludes=["torch", "monai", "distributed", "dask", "tkinter", "IPython", "vtk", "vtkmodules.all"],
    # Numba caches only what it compiled from a source file.
    module_collection_mode={"homolog": "py"},
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
)
if sys.platform == "linux":
    # The graphics driver is the system's own, and fails beside older copies of these.
    systems = ("libstdc++.so", "libgcc_s.so", "libgbm.so", "libdrm", "libglapi")
    analysis.binaries = [entry for entry in analysis.binaries if not entry[0].startswith(systems)]
icon = str(Path("homolog.png").absolute()) if sys.platform != "linux" else None
hidden = "hide-early" if sys.platform == "win32" else None
program = EXE(
    PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="homolog", icon=icon, hide_console=hidden
)
folder = COLLECT(program, analysis.binaries, analysis.datas, name="Homolog")
if sys.platform == "darwin":
    project = {"CFBundleTypeName": "Homolog project", "CFBundleTypeExtensions": ["homolog"], "CFBundleTypeRole": "Editor"}
    BUNDLE(folder, name="Homolog.app", icon=icon, info_plist={"CFBundleDocumentTypes": [project], "LSBackgroundOnly": False})
