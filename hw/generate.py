"""From a model and options to a core, and to its Verilog."""

from pocketron.golden.dataset import Rows
from pocketron.golden.errors import InputError
from pocketron.golden.model import Model
from pocketron.hw.core import Core
from pocketron.hw.datasheet import Design
from pocketron.hw.options import CoreOptions
from pocketron.hw.verilog import to_verilog


def build_core(model: Model, options: CoreOptions | None = None, data: Rows | None = None) -> Core:
    """An Amaranth component. `data` is put into a trainer's row memory."""
    options = options or CoreOptions()
    if options.bus == "axi":
        from pocketron.hw.bus.axi import AxiCore

        return AxiCore(build_stream_core(model, options, data), model, options)
    if options.bus == "uart":
        from pocketron.hw.bus.uart import UartCore

        return UartCore(build_stream_core(model, options, data), model, options)
    return _plain_core(model, options, data)


def build_stream_core(model: Model, options: CoreOptions, data: Rows | None = None) -> Core:
    """The core that goes inside a bus with registers, which reach a learner's weights."""
    readback = options.core != "frozen"
    return _plain_core(
        model, options.model_copy(update={"bus": "stream", "readback": readback}), data, behind_registers=True
    )


def _plain_core(
    model: Model, options: CoreOptions, data: Rows | None, behind_registers: bool = False
) -> Core:
    if data is not None and options.core != "trainer":
        raise InputError(f"--data is for --core trainer, not for {options.core}")
    # Each kind is imported only when asked for, to keep the commands quick to start.
    if options.core == "trainer":
        if (options.rule or (model.training and model.training.rule)) == "genetic":
            raise InputError("the genetic rule runs only in software; its result can be frozen")
        from pocketron.hw.trainer.core import TrainerCore

        return TrainerCore(model, options, data, budget_holds=behind_registers)
    if options.core == "online" and len(model.layers) > 1:
        from pocketron.hw.backprop.online import BackpropOnlineCore

        return BackpropOnlineCore(model, options)
    if options.core == "online" and options.lanes:
        from pocketron.hw.folded.online import FoldedOnlineCore

        return FoldedOnlineCore(model, options)
    if options.core == "online":
        from pocketron.hw.online import OnlineCore

        return OnlineCore(model, options)
    if options.lanes:
        from pocketron.hw.folded.frozen import FoldedFrozenCore

        return FoldedFrozenCore(model, options)
    from pocketron.hw.frozen import FrozenCore

    return FrozenCore(model, options)


def generate(model: Model, options: CoreOptions | None = None, data: Rows | None = None) -> Design:
    """The core's Verilog, with its datasheet."""
    options = options or CoreOptions()
    return to_verilog(build_core(model, options, data), options, model)
