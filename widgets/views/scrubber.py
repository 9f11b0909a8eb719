"""The scrubber over a chain's samples."""

from __future__ import annotations

from PyQt6.QtCore import QSignalBlocker, Qt, QTimer
from PyQt6.QtWidgets import QSlider, QWidget

from homolog.widgets.parts import Choice, button, label, row
from homolog.widgets.state import ViewState

FRAME_MILLISECONDS = 120


class Scrubber(QWidget):
    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self._state = state
        self._timer = QTimer(self)
        self._timer.setInterval(FRAME_MILLISECONDS)
        self._timer.timeout.connect(lambda: self.step(1))
        self.play = button("Play", self.toggle, "Play the samples (Space)")
        back = button("‹", lambda: self.step(-1), "Previous sample (,)")
        forward = button("›", lambda: self.step(1), "Next sample (.)")
        for step in (back, forward):
            step.setFixedWidth(28)
        self.play.setFixedWidth(60)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.valueChanged.connect(state.set_sample)
        self.slider.sliderPressed.connect(lambda: state.set_sample(self.slider.value()))
        self.summary = button("Summary", self._summarise, "Show the most probable region over all samples")
        self.summary.setCheckable(True)
        self.position = label(wrap=False)
        self.position.setMinimumWidth(self.fontMetrics().horizontalAdvance("Sample 000 of 000"))
        self.chain = Choice({}, state.show_chain, "Each chain finds its own regions. The matches are the same in all.")
        self.setLayout(
            row(self.play, back, forward, (self.slider, 1), self.position, self.summary, self.chain, margin=4)
        )
        state.redrawn.connect(self._refresh)
        self._refresh()

    def toggle(self) -> None:
        self._play(not self._timer.isActive())

    def _play(self, playing: bool) -> None:
        self._timer.start() if playing else self._timer.stop()
        self.play.setText("Pause" if playing else "Play")

    def step(self, by: int) -> None:
        if (result := self._state.result) is not None:
            sample = self._state.sample
            self._state.set_sample(0 if sample is None else (sample + by) % len(result.samples))

    def _summarise(self) -> None:
        self._play(False)
        self._state.set_sample(self.slider.value() if self._state.sample is None else None)

    def _refresh(self) -> None:
        result = self._state.result
        sample = self._state.sample
        self.setEnabled(result is not None)
        self.summary.setChecked(sample is None)
        if result is None:
            self._play(False)
            self.position.setText("No samples")
            return
        count = len(result.samples)
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, count - 1)
            self.slider.setValue(count - 1 if sample is None else sample)
        text = f"All {count} samples" if sample is None else f"Sample {sample + 1} of {count}"
        self.position.setText(text if result.clustering.chains[0].kept else "Warming up")
        self.chain.offer({chain: f"Chain {chain + 1}" for chain in range(len(result.clustering.chains))})
        self.chain.display(result.labels.chain)
