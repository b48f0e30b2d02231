"""The monitor port, in process."""

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.phases import DIAGNOSE
from fogplan_core.ports import Verdict
from fogplan_core.record import Pool
from fogplan_monitor.check import diagnose
from fogplan_monitor.diagnosis import Diagnosis
from fogplan_monitor.screen import Scratch, screen

_SCRATCH = Pool(Scratch)


class LocalMonitor:
    is_thread_safe = True

    def check(self, batch: Batch, deadline: Deadline = NO_DEADLINE) -> dict[int, Verdict]:
        scratch = _SCRATCH.take()
        unusual = screen(scratch, batch.addresses, batch.phases)
        _SCRATCH.give_back(scratch)
        verdicts = {}
        if unusual:
            for index in batch.waiting(DIAGNOSE):
                deadline.check()
                compiled_context, seen = batch.compiled_contexts[index], batch.slots[index].seen
                verdicts[index] = diagnose(
                    Diagnosis(batch.belief(index), compiled_context.compiled_world, batch.view(index), seen)
                )
        return verdicts
