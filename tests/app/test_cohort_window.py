import numpy as np
from pypdf import PdfReader
from PyQt6.QtCore import QPointF, Qt

from homolog.app.gui.cohort_window import CohortWindow


def test_a_researcher_goes_from_table_to_figure_and_reopens_the_study(user, cohort, study_table, tmp_path):
    def command(title, path):
        user.paths.append(path)
        space.commands[title].trigger()
        user.until(lambda: not space.jobs.busy)

    user.does("New cohort study")
    space = user.window.findChild(CohortWindow)
    command("Open table", study_table)
    assert space.preview.item(7, 0).text() == "007"
    space.form.fields["group"].choose("group")
    space.form.fields["clusters"].choose(2)
    space.form.fields["permutations"].setValue(999)
    space.run_button.click()
    user.until(lambda: not space.jobs.busy)
    assert f"p = {cohort.finding.p_value:.4f}" in space.panels.text.text()
    assert "Left out: =cut" in space.banner.reason.text()

    viewer, panels = space.viewer, space.panels
    assert "patient minus control" in viewer.legend.legend.title
    for kind, slider in (("modes", viewer.sliders[0]), ("morph", viewer.morph)):
        viewer.kind.choose(kind)
        before = viewer.views.stage.placed[0].surface.vertices
        slider.setValue(slider.maximum())
        assert np.abs(viewer.views.stage.placed[0].surface.vertices - before).max() > 1
    panels.gallery.setCurrentRow(0)
    assert viewer.state.shapes[0].name == cohort.ids[cohort.worst_first()[0]]
    panels.setCurrentIndex(3)
    user.qtbot.wait(100)
    place = panels.plot.mapFromScene(panels.plot.getViewBox().mapViewToScene(QPointF(*cohort.scores[4, :2])))
    user.qtbot.mouseClick(panels.plot.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert viewer.state.shapes[0].name == "004"

    viewer.kind.choose("p_corrected")
    for title, name in (
        ("Save figure", "map.png"),
        ("Report", "study.pdf"),
        ("Export", "out"),
        ("Save", "study.homolog"),
    ):
        command(title, tmp_path / name)
        assert (tmp_path / name).exists()
    assert "Procrustes" in "".join(page.extract_text() for page in PdfReader(tmp_path / "study.pdf").pages)
    user.will(lambda dialog: dialog.setTextValue("control"))
    command("Score a subject", study_table.with_name("3.ply"))
    assert "more unusual than" in space.message.text()
    space.form.fields["seed"].setValue(5)
    assert space.banner.look == "stale"
    assert space.close()

    user.does("Open project", tmp_path / "study.homolog")
    (space,) = [window for window in user.window.findChildren(CohortWindow) if window.isVisible()]
    user.until(lambda: space.cohort)
    assert space.cohort.finding.p_value == cohort.finding.p_value
