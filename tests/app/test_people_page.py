import numpy as np
from PyQt6.QtCore import QPointF, Qt

from homolog.core.viz.people_words import GUESS


def pixel(plot, place):
    return QPointF(*plot.box.on_screen(np.asarray(place, float))).toPoint()


def test_a_drag_a_click_and_a_lasso_each_show_their_shape(user, cohort, tmp_path):
    user.opens(cohort)
    user.does("People")
    view, panel = user.window.people.view, user.window.people.panel
    plot = panel.plot
    before = user.sees(user.scene.surfaces)
    user.drags(plot, [pixel(plot, (0, 0)), pixel(plot, view.space.places[1])])
    assert np.abs(user.sees(user.scene.surfaces) - before).max() > 50
    view.go_to(np.array([9.0, 9.0]), dragged=False)
    assert view.scene.surfaces[0].title == GUESS

    user.qtbot.mouseClick(plot, Qt.MouseButton.LeftButton, pos=pixel(plot, view.space.places[4]))
    user.waits()
    assert view.scene.surfaces[0].title == "004"
    assert view.space.neighbours("004")[0] in user.window.workspace.readout.text()

    user.does("Select")
    (_, bottom), (right, top) = plot.box.bounds
    user.drags(plot, [pixel(plot, corner) for corner in ((0, bottom), (right, bottom), (right, top), (0, top))])
    assert view.lassoed.tolist() == (view.space.places[:, 0] > 0).tolist() and "Exploratory" in view.scene.legend.note
    user.will(lambda dialog: dialog.kind.choose("svg"))
    user.does("Save figure", tmp_path / "people.svg")
    assert "against the other 5" in (tmp_path / "people.svg").read_text()
    panel.save.click()
    user.waits()
    assert panel.colour_by.value == "lassoed_1" and "lassoed_1" in user.window.study.view.result.sheet.headings
    user.does("Undo")
    assert "lassoed_1" not in view.space.columns


def test_the_scrubber_moves_the_marks_and_the_axes_are_saved(user, cohort, tmp_path):
    user.opens(cohort)
    user.does("People")
    page = user.window.people
    page.panel.axes[0].choose("group=patient")
    user.waits()
    before = user.sees(page.panel.plot)
    user.does("Next sample")
    assert (user.sees(page.panel.plot) != before).any()
    user.does("Save", saved := tmp_path / "study.homolog")
    user.does("New project")
    user.does("Open project", saved)
    assert page.panel.isVisible() and page.view.space.axes[0] == "group=patient"
    user.does("Study")
    assert not page.panel.isVisible()


def test_without_a_space_it_says_why(user, pair):
    user.opens(pair)
    user.does("People")
    assert "Two shapes have no modes" in user.window.people.view.obstacle
