"""The monitor port, in process."""

from fogplan_core.belief.batch import Batch
from fogplan_core.belief.slot import INQUIRE
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.ports import Verdict
from fogplan_core.record import Pool
from fogplan_monitor.check import inquire
from fogplan_monitor.inquiry import Inquiry
from fogplan_monitor.screen import Scratch, screen

_SCRATCH = Pool(Scratch)


class LocalMonitor:
    is_thread_safe = True

    def check(self, batch: Batch, deadline: Deadline = NO_DEADLINE) -> dict[int, Verdict]:
        scratch = _SCRATCH.take()
        unusual = screen(scratch, batch.addresses, batch.phases)
        _SCRATCH.give_back(scratch)
        verdicts = {}
        for index in batch.waiting(INQUIRE) if unusual else ():
            deadline.check()
            situation, seen = batch.situations[index], batch.slots[index].seen
            verdicts[index] = inquire(
                Inquiry(batch.belief(index), situation.physics, batch.view(index), seen)
            )
        return verdicts
