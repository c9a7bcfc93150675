"""The trainer's `--readback` port, for each kind of learner."""

from typing import Any

from amaranth.hdl import Module, Value
from amaranth.lib import stream, wiring

from pocketron.golden.backprop.network import Network
from pocketron.golden.learning import Learning
from pocketron.hw.backprop.readback import NetworkReadback
from pocketron.hw.readback import Readback


def port_of(learning: Learning | Network) -> Readback:
    return NetworkReadback(learning) if isinstance(learning, Network) else Readback(learning)


def serve_weights(
    m: Module, learner: Any, w: stream.Interface, r: stream.Interface, training: Value
) -> Value:
    """Passes requests to the learner, but not while it is `training`. Returns whether one waits."""
    wiring.connect(m, learner.r, wiring.flipped(r))
    m.d.comb += [
        learner.w.valid.eq(w.valid & ~training),
        learner.w.payload.eq(w.payload),
        w.ready.eq(learner.w.ready),
    ]
    return w.valid
