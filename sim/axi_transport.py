"""The register driver's way to a simulated AXI core."""

from collections.abc import Sequence

import numpy as np

from pocketron.hw.bus import registers as regs
from pocketron.hw.bus.axi_layout import OKAY
from pocketron.hw.bus.driver import Access, Transport
from pocketron.sim.check import Mismatch, MismatchError
from pocketron.sim.driver import Driver, transfers
from pocketron.sim.harness import Until
from pocketron.sim.session import Table

PLACE = "AXI4-Lite"
_STALL = 4  # clocks out of 16 in which a response is not taken
_FETCH_CLOCKS = 24  # left after a weight request, in which most cores have served it


class SimulatedLite(Transport):
    """Patience is counted in clocks here, so that a slow simulator is not taken for a hung core."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._polling_since = driver.session.clock

    def exchange(self, accesses: Sequence[Access]) -> list[int | None]:
        driver, session = self._driver, self._driver.session
        polling = list(accesses) == [Access(regs.STATUS)]
        requests = session.commands(
            len(accesses),
            w_valid=1,
            w_address=np.array([register.offset for register, _ in accesses]),
            w_write=np.array([value is not None for _, value in accesses]),
            w_value=np.array([value or 0 for _, value in accesses]),
            until=Until.TAKEN,
            limit=driver.patience,
            stall=_STALL,
        )
        ends = [k + 1 for k, access in enumerate(accesses) if access.register == regs.WEIGHT_REQUEST]
        pause = session.commands(1, limit=_FETCH_CLOCKS).words
        session.answers += len(accesses)
        wait = session.commands(
            1, until=Until.ANSWERED, answers=session.answers % 2**32, limit=driver.patience
        )
        records = session.run(Table(requests.layout, np.insert(requests.words, ends, pause, axis=0)), wait)
        replies = records.pick(transfers(records, "r"))
        if len(replies) != len(accesses):
            raise MismatchError(
                Mismatch(PLACE, session.clock, "the count of responses", len(accesses), len(replies))
            )
        words, responses = replies["r_value"].tolist(), replies["r_response"].tolist()
        if not (polling and regs.STATUS.unpack(words[0])["weight_busy"]):
            self._polling_since = session.clock
        elif session.clock - self._polling_since > driver.patience:
            raise MismatchError(Mismatch(PLACE, session.clock, "STATUS.weight_busy", 0, 1))
        return [word if response == OKAY else None for word, response in zip(words, responses, strict=True)]
