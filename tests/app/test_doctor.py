import subprocess
import sys

from shapes import bean, named

from homolog.app import cli, system
from homolog.app.gui.project_file import recovery_folder
from homolog.core import open_project
from homolog.core.io.atomic import cache_folder


def test_a_sound_system_is_found_sound(qapp, capsys):
    assert cli.main(["doctor"]) == 0
    assert "ok     OpenGL" in capsys.readouterr().out


def test_each_fault_comes_with_its_remedy(monkeypatch, tmp_path, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    monkeypatch.setitem(system.LIBRARIES, "libabsent.so.1", "libabsent1")
    assert cli.main(["doctor"]) == 1
    printed = capsys.readouterr().out
    assert "XDG_CACHE_HOME" in printed and ("apt-get install libabsent1" in printed or sys.platform != "linux")


def test_an_unexpected_error_is_shown_and_logged_and_the_work_survives(user):
    user.view.edit("add", user.view.project.adding(named(bean(0, 2))))
    user.window.survive(ZeroDivisionError("planted"))
    user.waits()
    log = max((cache_folder() / "logs").iterdir())
    assert str(log) in user.reads_error() and "ZeroDivisionError: planted" in log.read_text()
    assert [open_project(copy).views[0].name for copy in recovery_folder().glob("*.homolog")] == ["shape0"]


def test_help_loads_no_heavy_library():
    code = "import sys; from homolog.app.cli import main; main(['--help']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True
    ).stderr.split()
    assert "cyclopts" in loaded and not {"scipy", "numba", "pandas", "PyQt6", "torch"} & set(loaded)
