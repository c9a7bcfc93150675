"""One training of the golden model, with what the commands say about it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from pocketron.cli.options import TrainingOptions
from pocketron.cli.output import progress, table
from pocketron.golden.data import TrainingData
from pocketron.golden.model import Model
from pocketron.golden.score import Score, score
from pocketron.golden.separability import Separability, separability
from pocketron.golden.trace_file import trace_header, trace_lines
from pocketron.golden.training import AnyRun, Trained, start_run, train
from pocketron.golden.wording import counted

_MOST_PRINTED_STEPS, _MOST_PRINTED_COLUMNS, _MOST_PRINTED_WEIGHTS, _MOST_PRINTED_CLASSES = 100, 24, 12, 20


@dataclass(frozen=True)
class Lesson:
    options: TrainingOptions
    data: TrainingData
    trained: Trained

    @classmethod
    def learn(cls, source: str | None, options: TrainingOptions) -> Self:
        settings, activation = options.settings(), options.chosen_activation()
        data = options.load(source)
        with progress("Training, step") as report:
            return cls(options, data, train(data.train, settings, activation, report))

    @property
    def model(self) -> Model:
        return self.trained.model

    def replay(self) -> AnyRun:
        """The same run again, before its first step."""
        return start_run(self.data.train, self.options.settings(), self.model.activation)

    @cached_property
    def score(self) -> Score:
        return score(self.model, self.data.train.x, self.data.train.targets)

    @cached_property
    def test_score(self) -> Score | None:
        return score(self.model, self.data.test.x, self.data.test.targets) if self.data.test else None

    @cached_property
    def separability(self) -> Separability | None:
        """Asked only when a rule for one layer has not converged."""
        return None if self.trained.converged or self.layered else separability(self.data.train)

    @property
    def accurate_enough(self) -> bool:
        return (self.test_score or self.score).accuracy >= (self.options.min_accuracy or 0)

    def facts(self) -> dict[str, Any]:
        keys = ("steps", "updates", "converged", "saturated", "correct", "rows")
        facts = {key: getattr(self.trained, key) for key in keys} | {"rule": self.rule}
        facts |= {"baseline": self.score.baseline, "missing": self.data.missing}
        facts["recall"] = {
            out.name: dict(zip(out.labels, out.recalls, strict=True)) for out in self.score.outputs
        }
        if self.layered:
            facts["restarts"] = self.trained.restarts
        else:
            facts["separable"] = self.separability.separable if self.separability else True
        if self.test_score:
            facts |= {"test_correct": self.test_score.correct, "test_rows": self.test_score.rows}
        return facts

    @property
    def rule(self) -> str:
        return self.options.settings().rule

    @property
    def layered(self) -> bool:
        return len(self.model.layers) > 1

    @property
    def saturation_bits(self) -> int | None:
        return self.options.weight_bits or (self.model.training.peak_bits if self.model.training else None)

    def summary(self) -> list[str]:
        trained, data = self.trained, self.data.train
        ending = "converged" if trained.converged else "did not converge"
        lines = [
            f"{data.name}: {counted(data.rows, 'row')}, {counted(data.inputs.count, 'input')}.",
            *self.data.notes,
            f"The {self.rule} rule {ending} in {counted(trained.steps, 'step')}, "
            f"with {counted(trained.updates, 'update')}.",
        ]
        if self.separability:
            lines.append(self.separability.sentence)
        if trained.restarts:
            lines.append(f"It started again from new random weights {counted(trained.restarts, 'time')}.")
        if trained.saturated:
            lines.append(f"Weights saturated at {self.saturation_bits} bits.")
        layer = self.model.layers[0]
        if self.layered:
            sizes = (f"{layer.neurons} {layer.activation}" for layer in self.model.layers)
            lines.append(f"Layers: {', '.join(sizes)}.")
        elif layer.neurons == 1 and data.inputs.count < _MOST_PRINTED_WEIGHTS:
            lines.append(f"Bias and weights: {(layer.bias[0], *layer.weights[0])}")
        lines += _score_lines("Training", self.score)
        if self.test_score:
            lines += _score_lines("Test", self.test_score)
        if not self.accurate_enough:
            lines.append(f"FAILED: the accuracy is below --min-accuracy {self.options.min_accuracy:g}.")
        return lines

    def step_table(self) -> list[str]:
        """The trace, if it was asked for and is small enough to read."""
        if not self.options.trace or self.trained.steps > _MOST_PRINTED_STEPS:
            return []
        if len(header := trace_header(run := self.replay())) > _MOST_PRINTED_COLUMNS:
            return []
        return [
            *table(header, (line for block in trace_lines(run) for line in block.tolist()), right=True),
            "",
        ]


def _score_lines(title: str, result: Score) -> list[str]:
    lines = [
        f"{title} rows right: {result.correct:,} of {result.rows:,} ({result.accuracy:.1%}); "
        f"always guessing the commonest gets {result.baseline:,} ({result.baseline / result.rows:.1%})."
    ]
    for output in result.outputs:
        classes = [item for item in zip(output.labels, output.right, output.totals, strict=True) if item[2]]
        worst = sorted(classes, key=lambda item: item[1] / item[2])[:_MOST_PRINTED_CLASSES]
        recalls = [
            f"{label} {right:,}/{total:,} ({right / total:.1%})"
            for label, right, total in classes
            if (label, right, total) in worst
        ]
        name = f" of {output.name}" if len(result.outputs) > 1 else ""
        lines.append(
            f"  {'Lowest recall' if len(worst) < len(classes) else 'Recall'}{name}: {', '.join(recalls)}"
        )
    return lines
