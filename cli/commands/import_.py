from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from pocketron.cli.options import JsonFlag, TargetOption, checked, option
from pocketron.cli.output import finish, keep_apart
from pocketron.golden.errors import InputError
from pocketron.golden.wording import counted

if TYPE_CHECKING:
    from pocketron.golden.importing import Imported

_ROWS_HELP = "Sample rows, for the range of each input and to count changed answers."


def command(
    onnx_file: Annotated[
        Path, Argument(metavar="FILE.onnx", help="A trained classifier.", show_default=False)
    ],
    out: Annotated[Path, option("MODEL.json", "Where to save the model.", "-o", "--out")],
    data: Annotated[str | None, Argument(metavar="[DATA]", help=_ROWS_HELP, show_default=False)] = None,
    data_option: Annotated[str | None, option("DATA", "The same as DATA.", "--data")] = None,
    target: TargetOption = None,
    labels: Annotated[str | None, option("A,B,...", "Names for the classes, in the model's order.")] = None,
    input_range: Annotated[
        tuple[float, float] | None, option("LOW HIGH", "With no DATA: inputs are real numbers in this range.")
    ] = None,
    input_kind: Annotated[
        str | None, option("KIND", "With no DATA: inputs are bipolar, or signed or unsigned integers.")
    ] = None,
    input_bits: Annotated[
        int | None, option("N", "The width of the ports. Default: 8, or what integers need.")
    ] = None,
    weight_bits: Annotated[
        int | None, option("N", "The width of the weights. Default: the least from 8 that keeps the answers.")
    ] = None,
    rate: Annotated[
        float | None, option("R", "The rate for learning online, a power of two. Default: a gentle one.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Quantise a classifier that was trained elsewhere, from an ONNX file."""
    from pocketron.golden.importing import from_onnx
    from pocketron.golden.model_file import save_model
    from pocketron.golden.settings import Training

    if data and data_option:
        raise InputError("give DATA or --data, not both")
    data = data or data_option
    keep_apart([out], (onnx_file, data))
    checked(Training, {"weight_bits": weight_bits, "rate": rate})
    result = from_onnx(
        onnx_file,
        data,
        target=target,
        labels=None if labels is None else labels.split(","),
        input_kind=input_kind,
        input_range=input_range,
        input_bits=input_bits,
        weight_bits=weight_bits,
        rate=rate,
    )
    save_model(result.model, out)
    facts = {name: value for name, value in vars(result).items() if name != "model" and value is not None}
    lines = [*_summary(result, "sample row" if data else "random row"), *result.notes, f"Wrote {out}"]
    finish(as_json, facts | {"file": str(out)}, lines)


def _summary(result: "Imported", noun: str) -> list[str]:
    from pocketron.golden.data.spelling import listed

    model = result.model
    sizes = "-".join(str(size) for size in (model.inputs.count, *(layer.neurons for layer in model.layers)))
    activations = ", ".join(layer.activation for layer in model.layers)
    lines = [
        f"Imported a {sizes} network ({activations}) with {result.weight_bits}-bit weights.",
        f"Classes: {listed(model.outputs[0].labels)}.",
        f"Quantisation changed {counted(result.changed, 'answer')} in {counted(result.rows, noun)}.",
    ]
    if result.changed_by_inputs:
        lines.append(
            f"Rounding the inputs changed {result.changed_by_inputs:,} of them; more --input-bits would help."
        )
    if result.correct is not None:
        lines.append(
            f"Right: {result.correct:,} of {result.rows:,}; before quantisation, {result.source_correct:,}."
        )
    return lines
