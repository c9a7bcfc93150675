"""Classifiers that were trained elsewhere, as integer models. `golden.sklearn` has `from_sklearn`."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from pocketron.golden.data.spelling import key
from pocketron.golden.errors import InputError, ToolError
from pocketron.golden.importing.quantising import Imported, quantise
from pocketron.golden.importing.sample import file_sample, integer_sample, range_sample
from pocketron.golden.settings import Training
from pocketron.golden.wording import counted

__all__ = ["Imported", "from_onnx"]


def from_onnx(
    path: Path | str,
    data: Path | str | None = None,
    *,
    target: str | int | None = None,
    labels: Sequence[str] | None = None,
    input_kind: str | None = None,
    input_range: tuple[float, float] | None = None,
    input_bits: int | None = None,
    weight_bits: int | None = None,
    rate: float | None = None,
) -> Imported:
    """`data` is a file of sample rows. The other arguments are the options of `pocketron import`."""
    if not find_spec("onnx"):
        raise ToolError("reading ONNX needs the onnx package: pip install 'pocketron[onnx]'")
    from pocketron.golden.importing.onnx_reader import read_onnx

    settings, network = Training(weight_bits=weight_bits, rate=rate), read_onnx(Path(path))
    if labels is not None:
        if not len(labels) == len(set(map(key, labels)) - {""}) == len(network.labels):
            raise InputError(
                f"--labels needs {len(network.labels)} different names, one for each class in order"
            )
        network = replace(network, labels=tuple(label.strip() for label in labels))
    if sum(given is not None for given in (data, input_kind, input_range)) > 1:
        raise InputError("give only one of DATA, --input-kind and --input-range")
    if data is not None:
        sample = file_sample(network, data, target)
    elif target is not None:
        raise InputError("--target chooses a column of DATA, but there is no DATA")
    elif input_kind is not None:
        sample = integer_sample(network, input_kind, input_bits)
    elif input_range is not None:
        sample = range_sample(network, *input_range)
    else:
        raise InputError(
            f"{path}: it does not say what values its {counted(network.inputs, 'input')} can have. "
            "Give sample rows as DATA; or --input-range LOW HIGH for real numbers; "
            "or --input-kind with --input-bits for integers"
        )
    return quantise(network, sample, input_bits, settings)
