"""The latent space with its choices and its keys."""

from __future__ import annotations

from html import escape

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor

from homolog.core.view.latent import SHADINGS, LatentPicture, LatentView
from homolog.core.view.matching import MatchView
from homolog.core.viz import latent, markers
from homolog.core.viz.latent import LatentChoices
from homolog.core.viz.legend import Legend
from homolog.core.viz.palette import ink
from homolog.widgets.parts import Choice, Follower, column, explained, heading, label, row
from homolog.widgets.views.latent_plot import LATENT, LatentPlot
from homolog.widgets.views.legend import LegendBar

MOST_NAMED = 7


class LatentScatter(Follower):
    def __init__(self, view: MatchView) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self._model = LatentView(view)
        self._drawn: object = self
        self.plot = LatentPlot(view, self._model)
        self.colour_by = Choice(latent.SCATTER_COLOURS, self._choose, "What colours the points")
        self.shading = Choice(SHADINGS, self._choose, "What is drawn behind them")
        self.axes = [Choice({}, self._choose, f"The latent axis {where} the plot") for where in ("across", "up")]
        self.key = label(quiet=True)
        self.key.setTextFormat(Qt.TextFormat.RichText)
        self.legends = LegendBar(), LegendBar()
        controls = row(heading("Surface points"), None, self.colour_by, self.shading)
        self.setLayout(column(controls, row(*self.axes), (self.plot, 1), self.key, *self.legends, margin=6))
        self.setProperty("view", LATENT)
        explained(self, "latent")

    def _choose(self, *_: object) -> None:
        axes = [choice.value for choice in self.axes]
        self._view.set(latent=LatentChoices(self.colour_by.value, axes, self.shading.value))

    def refresh(self) -> None:
        view = self._view
        result = view.result
        drawn = result, view.colouring, view.sample, view.spots, view.latent, view.enlarged, view.resets, view.chosen
        if drawn == self._drawn:
            return
        self._drawn = drawn
        size = 0 if result is None else result.settings.dimensions
        self.colour_by.display(view.latent.colour)
        self.shading.offer({name: title for name, title in SHADINGS.items() if name != "area" or view.project.shapes})
        self.shading.display(view.latent.shading)
        for choice in self.axes:
            choice.offer({axis: f"Latent axis {axis + 1}" for axis in range(size)})
            choice.setVisible(size > 2)
        legends: list[Legend | None] = [None, None]
        if (picture := self._model.picture()) is None:
            self.plot.draw(None, None, None)
            self.key.clear()
        else:
            legends = [picture.legend, self._draw(picture)]
        for bar, legend in zip(self.legends, legends, strict=True):
            bar.setVisible(legend is not None)
            if legend is not None:
                bar.set_legend(legend)

    def _draw(self, picture: LatentPicture) -> Legend | None:
        """The legend of the shading, if that needs one."""
        result = picture.result
        for choice, axis in zip(self.axes, picture.axes, strict=True):
            choice.display(axis)
        shading = legend = None
        if self.shading.value == "area":
            shading, legend = self._model.area_shading(picture)
        elif self.shading.value == "density":
            shading = picture.density(self.palette().text().color().getRgb())
        frame = result.clustering.model, result.labels.chain, picture.axes, result.finished, self._view.resets
        self.plot.draw(picture, shading, frame)
        entries = []
        for number, view in enumerate(result.views[:MOST_NAMED]):
            colour = QColor(*ink(number)).name() if self.colour_by.value == "shape" else "gray"
            entries.append(f'<span style="color: {colour}">{markers.sign_of(number)}</span>&nbsp;{escape(view.name)}')
        more = " &nbsp; …" if len(result.views) > MOST_NAMED else ""
        self.key.setText(f"{' &nbsp; '.join(entries)}{more}<br>{escape(picture.explanation)}")
        return legend
