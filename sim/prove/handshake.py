"""Proving that a stream core delivers every row's answer, under any gaps, stalls and resets.

Small monitors watch the ports, and the model checker shows that none can ever raise a fault. One row,
picked freely, is watched on its way through; what holds for it holds for every row.
"""

from dataclasses import replace

from pocketron.sim.prove import words
from pocketron.sim.prove.budget import Unproved
from pocketron.sim.prove.datapath import split_datapath
from pocketron.sim.prove.machine import Machine, Register
from pocketron.sim.prove.reach import first_reachable
from pocketron.sim.prove.words import Word

SPARE_CLOCKS = 4  # how much longer than its latency a core may take to get going after a stall


def stream_answer(machine: Machine, latency: int) -> Word:
    """The function of `i_x` that every answer is proved to be, for its own row."""
    monitors = _Monitors(machine, latency)
    datapath = split_datapath(machine, latency, monitors.watched)
    watching = replace(machine, registers=machine.registers | datapath.marks | monitors.registers)
    sources = [monitors.pick >> 1, machine.inputs["i_valid"][0] >> 1]
    for faults in monitors.faults(datapath.answer_mark):
        watching.registers.update(monitors.registers)
        if fault := first_reachable(watching, faults, set(monitors.registers), sources):
            raise Unproved(fault)
    return datapath.answer


class _Monitors:
    def __init__(self, machine: Machine, latency: int) -> None:
        self._graph = graph = machine.graph
        self._latency, self._patience = latency, latency + SPARE_CLOCKS
        self.registers: dict[int, Register] = {}
        self._running = machine.inputs["rst"][0] ^ 1
        self._offered, self._wanted = machine.inputs["i_valid"][0], machine.inputs["o_ready"][0]
        self._ready, self._valid = machine.outputs["i_ready"][0], machine.outputs["o_valid"][0]
        self._taken = graph.all(self._offered, self._ready, self._running)
        self._given = graph.all(self._valid, self._wanted)
        # With no latency, an answer shows while its row is still only on offer.
        self._shown = graph.all(self._valid if latency else self._given, self._running)
        self.pick, self._picked = graph.variable(), graph.variable()
        self.watched = graph.all(self.pick, self._taken, self._picked ^ 1)
        self.registers[self._picked >> 1] = Register(graph.any(self._picked, self.watched), 0)

    def faults(self, answer_mark: int) -> list[dict[str, int]]:
        """Groups of faults, each checked alone so that their counters do not multiply."""
        return [self._order(answer_mark), self._timing(), self._progress(), self._acceptance()]

    def _order(self, answer_mark: int) -> dict[str, int]:
        graph, unpicked = self._graph, self._picked ^ 1
        # The rows in flight; once one is watched, only those up to and including it.
        count, empty, overflow = self._in_flight(graph.all(self._taken, unpicked))
        alone = words.equal(graph, count, words.constant(1, len(count)))
        its_turn = graph.mux(self._picked, alone, graph.all(self.watched, empty))
        (waiting,) = self._cleared_by_reset([graph.variable()], [graph.all(self._valid, self._wanted ^ 1)])
        withdrawn = graph.all(waiting, self._shown ^ 1, self._running)
        offered = (graph.substitute([self._valid], {self._wanted >> 1: level})[0] for level in (0, 1))
        return {
            "the core can give an answer that no row asked for": graph.all(
                self._shown, unpicked, empty, self._taken ^ 1
            ),
            "an answer can be withdrawn while it waits": withdrawn if self._latency else 0,
            "o_valid can wait for o_ready": graph.xor(*offered),
            "o_y may not show the answer of the row whose turn it is": graph.all(
                self._shown, its_turn, answer_mark ^ 1
            ),
            "the core can take more rows than it gives answers for": overflow,
        }

    def _timing(self) -> dict[str, int]:
        graph = self._graph
        stalled, started, sampled, was_taken = graph.variables(4)
        age = graph.variables(self._latency.bit_length())
        # Any one clock is sampled. `latency` clocks later, o_valid must tell whether it took a row.
        sampling = graph.any(sampled, self.pick)
        taken = graph.mux(sampled, was_taken, self._taken)
        due = words.equal(graph, age, words.constant(self._latency, len(age)))
        going = graph.all(sampling, due ^ 1)
        self._cleared_by_reset(
            [stalled, started, sampled, was_taken, *age],
            [
                graph.any(stalled, self._wanted ^ 1),
                graph.any(started, self._ready),
                going,
                graph.all(going, taken),
                *(graph.all(going, bit) for bit in self._stepped(age, 1)[:-1]),
            ],
        )
        calm = graph.all(stalled ^ 1, self._wanted, self._running)
        return {
            f"with no stalls, the latency is not {self._latency}": graph.all(
                calm, sampling, due, graph.xor(taken, self._valid)
            ),
            "with no stalls, the core does not take a row in every clock": graph.all(
                calm, started, self._ready ^ 1
            ),
        }

    def _progress(self) -> dict[str, int]:
        _, empty, _ = self._in_flight(self._taken)
        owed = self._graph.all(empty ^ 1, self._valid ^ 1)
        return {"an answer can stay in the core although o_ready is high": self._too_long(owed)}

    def _acceptance(self) -> dict[str, int]:
        refused = self._graph.all(self._offered, self._ready ^ 1)
        return {"the core can go on refusing a row although o_ready is high": self._too_long(refused)}

    def _in_flight(self, up: int) -> tuple[Word, int, int]:
        """A count of rows that have not been answered, whether it is zero, and whether it overflows."""
        graph = self._graph
        count = graph.variables((2 * self._patience).bit_length())
        empty = graph.any(*count) ^ 1
        down = graph.all(self._given, graph.any(empty ^ 1, up))
        *more, carry = self._stepped(count, graph.all(up, down ^ 1))
        fewer = words.inverted(self._stepped(words.inverted(more), graph.all(down, up ^ 1))[:-1])
        return self._cleared_by_reset(count, fewer), empty, carry

    def _too_long(self, waiting: int) -> int:
        """Whether one spell of `waiting` outlasts the patience, counted in clocks with o_ready high."""
        graph = self._graph
        clocks = graph.variables((self._patience + 1).bit_length())
        self._cleared_by_reset(
            clocks, [graph.all(waiting, bit) for bit in self._stepped(clocks, self._wanted)[:-1]]
        )
        return words.equal(graph, clocks, words.constant(self._patience + 1, len(clocks)))

    def _stepped(self, word: Word, by: int) -> Word:
        return words.add(self._graph, word, words.constant(0, len(word)), by)

    def _cleared_by_reset(self, variables: Word, taken: Word) -> Word:
        for variable, literal in zip(variables, taken, strict=True):
            self.registers[variable >> 1] = Register(self._graph.all(literal, self._running), 0)
        return variables
