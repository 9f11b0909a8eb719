"""The scrubber over a posterior's samples."""

from __future__ import annotations

from PyQt6.QtCore import QTimer

from homolog.core.view.viewing import Viewing
from homolog.widgets.parts import Follower, Slider, button, explained, icon_button, label, row
from homolog.widgets.theme import icon

FRAME_MILLISECONDS = 140


class Scrubber(Follower):
    def __init__(self, view: Viewing) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self._timer = QTimer(self)
        self._timer.setInterval(FRAME_MILLISECONDS)
        self._timer.timeout.connect(lambda: view.step_sample(1))
        self.play = icon_button("play", self.toggle, "Play or pause the samples (Space)")
        back = icon_button("chevron-left", lambda: view.step_sample(-1), "Previous sample (,)")
        forward = icon_button("chevron-right", lambda: view.step_sample(1), "Next sample (.)")
        self.slider = Slider(0, 0, lambda sample: view.set(sample=sample), "Each sample is one plausible answer")
        self.slider.sliderPressed.connect(lambda: view.set(sample=self.slider.value()))
        self.summary = button("Summary", self._summarise, "Show what is most probable over all samples")
        self.summary.setCheckable(True)
        self.position = label(wrap=False)
        self.position.setFixedSize(self.fontMetrics().size(0, "Sample 0000 of 0000"))
        self.setLayout(row(self.play, back, forward, (self.slider, 1), self.position, self.summary, margin=4))
        explained(self, "samples")

    def toggle(self) -> None:
        self._play(not self._timer.isActive())

    def _play(self, playing: bool) -> None:
        if playing != self._timer.isActive():
            self._timer.start() if playing else self._timer.stop()
            self.play.setIcon(icon("pause" if playing else "play"))

    def hideEvent(self, event: object) -> None:
        self._play(False)

    def _summarise(self) -> None:
        self._play(False)
        self._view.set(sample=self.slider.value() if self._view.sample is None else None)

    def refresh(self) -> None:
        count = self._view.sample_count
        sample = self._view.sample
        self.setEnabled(count > 0)
        self.summary.setChecked(sample is None)
        self.position.setText(self._view.sample_text)
        if count:
            self.slider.display(count - 1 if sample is None else sample, count - 1)
        else:
            self._play(False)
