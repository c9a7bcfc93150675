"""The thing under test: a core, or a Verilog file that says it is one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pocketron.golden.dataset import Rows
from pocketron.golden.model import Model
from pocketron.hw.core import Core
from pocketron.hw.datasheet import Datasheet, Design
from pocketron.hw.generate import build_core
from pocketron.hw.options import CoreOptions
from pocketron.hw.verilog import datasheet_of, to_verilog


@dataclass(frozen=True)
class Device:
    datasheet: Datasheet
    core: Core | None  # None for a file, which only the Verilog simulators can run
    export: Callable[[], Design]

    @classmethod
    def generated(cls, model: Model, options: CoreOptions | None = None, data: Rows | None = None) -> Self:
        options = options or CoreOptions()
        return cls.of_core(build_core(model, options, data), options, model)

    @classmethod
    def to_hold(cls, model: Model, options: CoreOptions, data: Rows | None, preloaded: bool = False) -> Self:
        """As `generated`, but a trainer of no stated capacity has room for `data`."""
        if options.core == "trainer" and not options.capacity and data is not None:
            saved = model.training.rows if model.training else None
            options = options.model_copy(update={"capacity": max(len(data.x), saved or 1)})
        return cls.generated(model, options, data if preloaded else None)

    @classmethod
    def of_core(cls, core: Core, options: CoreOptions, model: Model | None = None) -> Self:
        return cls(datasheet_of(core, options), core, lambda: to_verilog(core, options, model))

    @classmethod
    def of_design(cls, design: Design) -> Self:
        return cls(design.datasheet, None, lambda: design)

    @cached_property
    def design(self) -> Design:
        return self.export()
