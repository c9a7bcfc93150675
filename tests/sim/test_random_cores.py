"""Seeded random models, widths, cores and buses, on which every backend must match the golden model."""

import random

import pytest
from examples import random_dataset
from folded_cases import inputs_of, network
from needs import needs

from pocketron.golden.settings import Training
from pocketron.golden.training import train
from pocketron.hw.options import CoreOptions
from pocketron.sim.device import Device
from pocketron.sim.verify import verify


def random_case(seed):
    """A model, options, and what to check it on."""
    draw = random.Random(seed)
    pick, core = draw.choice, draw.choice(["frozen", "frozen", "online", "online", "trainer"])
    options = {"core": core, "optimize": pick(["speed", "area"]), "lanes": pick([None, None, None, 1, 2, 3])}
    options["bus"] = pick(["stream"] * 5 + ["axi"] * 2 + ["uart"])
    if options["bus"] == "uart":
        options["baud"] = 3_000_000
    if core == "trainer":
        classes = pick([2, 2, 3, 4])
        data = random_dataset(seed, rows=draw.randint(5, 12), classes=classes)
        rule = pick([{"rule": "perceptron"}, {"rule": "pocket"}, {"rule": "ratchet"}, {"hidden": (2,)}])
        bits = None if "hidden" in rule else pick([None, None, 12])
        model = train(data, Training(steps=draw.randint(1, 12), seed=seed, weight_bits=bits, **rule)).model
        return model, CoreOptions(**options), {"data": data}
    inputs = inputs_of(pick(["bipolar", "signed", "unsigned"]), draw.randint(1, 7), draw.randint(2, 6))
    layers = [pick([(1, "step"), (1, "sign"), (2, "bipolar"), (3, "argmax")])]
    bits = draw.randint(2, 7)
    if core == "online":
        options |= {"weight_bits": pick([None, bits + 1, bits + 4]), "readback": pick([None, True])}
    else:
        layers[:0] = [(draw.randint(1, 3), pick(["step", "sign", "bipolar"]))] * pick([0, 0, 1])
        if not options["lanes"]:
            options |= {
                "latency": pick([None, 0, 1, 3]),
                "bus": pick([options["bus"], options["bus"], "none"]),
            }
            options["baud"] = options.get("baud") if options["bus"] == "uart" else None
    return (
        network(inputs, *layers, bits=bits, seed=seed),
        CoreOptions(**options),
        {"rows": draw.randint(8, 24)},
    )


def check_case(seed, backends):
    model, options, work = random_case(seed)
    device = Device.generated(model, options)
    checks = [verify(model, device, on=backend, **work) for backend in backends]
    assert all(check.ok for check in checks), checks
    assert len({(check.compared, check.cycles) for check in checks}) == 1


@pytest.mark.parametrize("seed", range(8, 12))
def test_a_core_is_the_same_each_time_that_it_is_elaborated(seed):
    device = Device.generated(*random_case(seed)[:2])
    assert device.export().text == device.export().text


@needs("icarus")
@pytest.mark.parametrize("seed", range(4))
def test_backends_agree(seed):
    check_case(seed, ["amaranth", "icarus"])


@pytest.mark.slow
@needs("icarus")
@needs("verilator")
@pytest.mark.parametrize("seed", range(4, 1004))
def test_backends_agree_on_many_cases(seed):
    # A native build takes many times as long as the rest of a case, so those backends take turns.
    backends = {0: ["amaranth", "icarus", "verilator", "compiled"], 25: ["amaranth", "icarus", "compiled"]}
    check_case(seed, backends.get(seed % 50, ["amaranth", "icarus"]))
