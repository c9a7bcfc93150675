"""Arguments and groups of options that several commands share.

A command takes a group as one parameter. Nothing heavy is imported here until it is used.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Option

from pocketron.golden.errors import InputError

if TYPE_CHECKING:
    from pocketron.golden.data import TrainingData
    from pocketron.golden.model import Activation
    from pocketron.golden.schema import Record
    from pocketron.golden.settings import Training
    from pocketron.hw.datasheet import Design
    from pocketron.hw.options import CoreOptions
    from pocketron.sim.board.remote import RemoteCore

R = TypeVar("R", bound="Record")
_DATA_HELP = "A CSV or truth-table file, or a built-in name: and, or, three, xor, parity-N, digits."


def option(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, show_default=False)


ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A model file.", show_default=False)]
DataArgument = Annotated[str | None, Argument(metavar="[DATA]", help=_DATA_HELP, show_default=False)]
JsonFlag = Annotated[bool, Option("--json", help="Print one JSON object in place of the summary.")]
VcdOption = Annotated[Path | None, option("FILE", "Write a waveform of the whole simulation.")]
VerilogOption = Annotated[
    Path | None, option("FILE", "Use this Verilog file, even if edited; its header says what it is.")
]
SimulatorOption = Annotated[
    str | None,
    option(
        "NAME", "amaranth, icarus, verilator, compiled, or a board's port. Default: the quickest simulator."
    ),
]
WorkerOption = Annotated[
    str,
    option(
        "NAME", "golden (default), a simulator (amaranth, icarus, verilator, compiled) or a board's port."
    ),
]
TargetOption = Annotated[
    str | None, option("COLUMN", "The target: a name, or a position from 1. Default: the last.")
]
SeedOption = Annotated[int | None, option("N", "The seed for everything random. Default: fixed.")]
StepsOption = Annotated[int | None, option("N", "The most steps to train. Default: scaled to the data.")]
RuleOption = Annotated[
    str | None, option("NAME", "perceptron, pocket, ratchet (default), backprop or genetic.")
]
OrderOption = Annotated[
    str | None, option("NAME", "For the perceptron rule: sequential (default) or random.")
]
RateOption = Annotated[float | None, option("R", "The learning rate, a power of two.")]
WeightBitsOption = Annotated[
    int | None, option("N", "Weights saturate at this width. Default: wide enough not to.")
]
BusOption = Annotated[
    str | None, option("NAME", "stream, axi, uart, or for a frozen core none. Default: stream.")
]
OptimizeOption = Annotated[
    str | None, option("GOAL", "speed (default): most rows a second per cell. area: fewest cells.")
]
LatencyOption = Annotated[int | None, option("N", "The frozen core's pipeline depth; 0 is combinational.")]
LanesOption = Annotated[int | None, option("N", "Fold onto N multipliers, with weights in RAM.")]
BaudOption = Annotated[int | None, option("N", "The speed of the serial line. Default: 115200.")]
PreloadOption = Annotated[str | None, option("DATA", "Put these rows into the trainer's memory.", "--data")]
CapacityOption = Annotated[
    int | None, option("N", "Rows in the trainer's memory. Default: the training set's.")
]


@dataclass(frozen=True)
class TrainingOptions:
    expr: Annotated[str | None, option("FORMULA", 'In place of DATA, a formula such as "a & ~b | c".')] = None
    target: TargetOption = None
    positive: Annotated[
        str | None, option("LABEL", "Of two labels, the one that is +1. Default: the later.")
    ] = None
    raw: Annotated[bool, Option("--raw", help="The literal rule on integers: no centring or scaling.")] = (
        False
    )
    input_bits: Annotated[
        int | None, option("N", "The width of the ports. Default: 8, or what integers need.")
    ] = None
    test: Annotated[str | None, option("FILE", "Also score on these rows.")] = None
    test_split: Annotated[float | None, option("F", "Hold out this share of the rows, and score on it.")] = (
        None
    )
    min_accuracy: Annotated[
        float | None, option("F", "Exit 1 below this share right (of test rows, if any).")
    ] = None
    rule: RuleOption = None
    order: OrderOption = None
    hidden: Annotated[str | None, option("N,N", "Hidden layer sizes, for backprop or genetic.")] = None
    hidden_activation: Annotated[str | None, option("NAME", "For backprop: logistic, tanh or relu.")] = None
    steps: StepsOption = None
    seed: SeedOption = None
    rate: RateOption = None
    weight_bits: WeightBitsOption = None
    balance: Annotated[bool, Option("--balance", help="Make every class count equally, however rare.")] = (
        False
    )
    activation: Annotated[
        str | None, option("NAME", "sign, step, bipolar or argmax. Default: by the labels.")
    ] = None
    trace: Annotated[
        Path | None, option("FILE", "Write a CSV line for each step; small runs also print it.")
    ] = None

    def __post_init__(self) -> None:
        if self.min_accuracy is not None and not 0 <= self.min_accuracy <= 1:
            raise InputError(f"--min-accuracy is a share from 0 to 1, not {self.min_accuracy:g}")

    def settings(self) -> "Training":
        from pocketron.golden.settings import Training

        values = {name: value for name, value in asdict(self).items() if name in Training.model_fields}
        if self.hidden is not None:
            values |= {
                "hidden": self.hidden.replace(",", " ").split() or [""],
                "rule": self.rule or "backprop",
            }
        return checked(Training, values)

    def chosen_activation(self) -> "Activation | None":
        name: Any = self.activation and self.activation.lower()
        if name not in (None, "sign", "step", "bipolar", "argmax"):
            raise InputError(
                f"--activation: should be sign, step, bipolar or argmax, not {self.activation!r}"
            )
        return name

    def load(self, source: str | None) -> "TrainingData":
        from pocketron.golden.data import load_training

        return load_training(
            source,
            expr=self.expr,
            target=self.target,
            positive=self.positive,
            raw=self.raw,
            input_bits=self.input_bits,
            test=self.test,
            test_split=self.test_split,
            seed=self.settings().seed,
        )


@dataclass(frozen=True)
class HardwareOptions:
    core: Annotated[str | None, option("KIND", "frozen (default), online or trainer.")] = None
    bus: BusOption = None
    optimize: OptimizeOption = None
    latency: LatencyOption = None
    lanes: LanesOption = None
    readback: Annotated[bool, Option("--readback", help="Add a port that reads and writes the weights.")] = (
        False
    )
    capacity: CapacityOption = None
    rule: RuleOption = None
    order: OrderOption = None
    rate: RateOption = None
    weight_bits: WeightBitsOption = None
    tdata_bits: Annotated[
        int | None, option("N", "For --bus axi, the width of both streams. Default: to fit, up to 256.")
    ] = None
    baud: BaudOption = None
    clock_mhz: Annotated[float | None, option("F", "For --bus uart, the core's clock. Default: 12.")] = None
    module: Annotated[str | None, option("NAME", "The Verilog module's name.")] = None

    def checked(self, **defaults: object) -> "CoreOptions":
        from pocketron.hw.options import CoreOptions

        return checked(CoreOptions, asdict(self) | defaults | _given(asdict(self)))

    def check_board(self, core: "RemoteCore") -> None:
        """A board's core is as it was built, so any option that is given must agree with it."""
        built = core.identity.options().model_dump() | {"bus": "uart", "baud": self.baud, "readback": True}
        for name, value in _given(asdict(self)).items():
            if name in ("optimize", "latency", "lanes", "clock_mhz", "module"):
                continue  # they change no answer
            if str(value).lower() != str(built[name]).lower():
                raise InputError(
                    f"{core.name}: its core has {name}: {built[name]}, but {_flag(name)} says {value}"
                )

    def read_design(self, path: Path) -> "Design":
        """A Verilog file. Its header settles the options, so any that is given must agree with it."""
        from pocketron.hw.datasheet import read_design

        design = read_design(path)
        stated = design.datasheet.settings()
        for name, value in _given(asdict(self)).items():
            if str(value).lower() != str(stated.get(name)).lower():
                found = stated.get(name, "none")
                raise InputError(f"{path}: its header has {name}: {found}, but {_flag(name)} says {value}")
        return design


def checked(kind: type[R], values: dict[str, Any]) -> R:
    """Settings from options of the same names, with a fault put in the options' terms."""
    from pydantic import ValidationError

    from pocketron.golden.schema import first_fault

    try:
        return kind.model_validate(_given(values))
    except ValidationError as error:
        name, _, cause = first_fault(error).partition(": ")
        name = name.partition("[")[0]
        raise InputError(f"{_flag(name)}: {cause}" if name in values else first_fault(error)) from None


def refuse_given(values: dict[str, Any], cause: str) -> None:
    """Refuse the first of these options that the user gave."""
    for name in _given(values):
        raise InputError(f"{_flag(name)} {cause}")


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None and value is not False}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
