from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from pocketron.cli.options import HardwareOptions, JsonFlag, ModelArgument, VerilogOption, option
from pocketron.cli.output import finish
from pocketron.golden.errors import InputError, ToolError
from pocketron.golden.wording import counted

if TYPE_CHECKING:
    from pocketron.sim.prove import Counterexample


def command(
    model_file: ModelArgument,
    hardware: HardwareOptions,
    verilog: VerilogOption = None,
    timeout: Annotated[
        float | None, option("S", "Give up, as not proved, after S seconds. Default: 600.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Prove the frozen core equal to the model for every input, or find one where it is not."""
    from pocketron.golden.model_file import load_model
    from pocketron.sim.prove import prove

    model = load_model(model_file)
    core = hardware.read_design(verilog) if verilog else hardware.checked()
    try:
        proof = prove(model, core, timeout)
    except (InputError, ToolError) as error:
        if not verilog:
            raise
        raise type(error)(f"{verilog}: {str(error).replace('design.v:', 'line ')}") from None
    facts: dict[str, Any] = {"ok": proof.ok, "statement": proof.statement}
    lines = [f"{'Proved' if proof.ok else 'Not proved'}: {proof.statement}."]
    if found := proof.counterexample:
        facts |= {"counterexample": found.row} | {
            key: asdict(found)[key] for key in ("expected", "got", "clocks")
        }
        lines += _described(found)
    finish(as_json, facts, lines, proof.ok)


def _described(found: "Counterexample") -> list[str]:
    def listed(values: list[int] | None) -> str:
        return "no answer" if values is None else " ".join(map(str, values))

    return [
        f"  input: {listed(found.row)}",
        f"  model: {listed(found.expected)}",
        f"  core:  {listed(found.got)}",
        f"  It shows in a run of {counted(len(found.clocks), 'clock')} from power-up, which --json lists.",
    ]
