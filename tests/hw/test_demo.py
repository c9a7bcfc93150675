import pytest
from amaranth.sim import Simulator

from pocketron.golden.inference import predict
from pocketron.golden.settings import Training
from pocketron.golden.tables import lab_table
from pocketron.golden.training import train
from pocketron.hw.boards.demo import Demo
from pocketron.hw.options import CoreOptions


@pytest.mark.parametrize(("name", "lit", "converges"), [("and", [0, 0, 0, 1], 1), ("xor", None, 0)])
def test_the_lights_show_the_training_and_then_the_answers(name, lit, converges):
    table = lab_table(name)
    model = train(table, Training(rule="perceptron", steps=6)).model
    demo, seen = Demo(model, CoreOptions(core="trainer"), table, step_clocks=40, buttons=True), []

    async def bench(context):
        blinks = {(await context.tick().sample(demo.lights[1]))[2] for _ in range(80)}
        await context.tick().repeat(400)
        for first, second in table.x > 0:
            context.set(demo.buttons, int(first) + 2 * int(second))
            await context.tick().repeat(8)
            seen.append(context.get(demo.lights[0]))
        assert (blinks, context.get(demo.lights[1])) == ({0, 1}, converges)

    simulator = Simulator(demo)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen == (lit or (predict(model, table.x)[:, 0] > 0).tolist())
