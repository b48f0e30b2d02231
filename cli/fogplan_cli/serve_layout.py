"""Which processes `fogplan serve` runs, and how they reach each other."""

from collections.abc import Callable

from loky import cpu_count

from fogplan_core.errors import InvalidInput
from fogplan_planner.service.settings import PlannerSettings
from fogplan_ranker.service.settings import RankerSettings
from fogplan_serving.dispatch import Service
from fogplan_serving.reservation import CAN_SHARE_PORTS
from fogplan_serving.server import run_server
from fogplan_serving.settings import Settings
from fogplan_serving.supervisor import Stages, supervise

_MOST_DEFAULT_WORKERS = 8
_PLANNERS_PER_RANKER = 4
_NO_TLS = dict.fromkeys(("tls_cert", "tls_key", "tls_client_ca"))


def build_service(settings: Settings) -> Service:
    """The service that the settings are for. Its imports are slow, so they wait until ports are reserved."""
    if isinstance(settings, PlannerSettings):
        from fogplan_planner.service import server as planner

        return planner.build(settings)
    if isinstance(settings, RankerSettings):
        from fogplan_ranker.service import server as ranker

        return ranker.build(settings)
    from fogplan_monitor.service import server as monitor

    return monitor.build()


def serve_one(settings: Settings) -> None:
    """Run one service: in this process, or with several workers under a supervisor."""
    workers = _workers(settings, 1)
    settings.check()
    if workers == 1:
        run_server(settings, build_service)
    else:
        supervise(
            settings,
            build_service,
            lambda address, _: [[settings.model_copy(update={"listen": address})] * workers],
        )


def serve_all(planner: Settings, ranker: Settings, monitor: Settings) -> None:
    """Run all three services under a supervisor."""
    if given := {"ranker", "monitor"} & planner.model_fields_set:
        raise InvalidInput(
            f"--{max(given)}",
            "only `fogplan serve planner` calls other servers; to choose a ranker here, use --model",
        )
    workers = _workers(planner, default_workers())
    planner.check()

    def arrange(address: str, inner_address: Callable[[], str]) -> Stages:
        def behind(settings: Settings) -> Settings:
            return settings.model_copy(update={"listen": inner_address(), **_NO_TLS})

        rankers = [behind(ranker) for _ in range(0, workers, _PLANNERS_PER_RANKER)]
        # A shared port balances only connections, so each planner gets a monitor of its own.
        monitors = [behind(monitor) for _ in range(workers)]
        hops = [
            {"ranker": rankers[index // _PLANNERS_PER_RANKER].listen, "monitor": own.listen}
            for index, own in enumerate(monitors)
        ]
        shared = {"listen": address, "tls_ca": None, "tls_server_name": None}
        # Nothing opens, or logs, until the ranker has accepted its model and device.
        return rankers, monitors, [planner.model_copy(update=shared | each) for each in hops]

    supervise(planner, build_service, arrange)


def default_workers() -> int:
    """Half of the cores that affinity and a container's quota leave, as each planner has a monitor."""
    return min(max(1, int(cpu_count()) // 2), _MOST_DEFAULT_WORKERS) if CAN_SHARE_PORTS else 1


def _workers(settings: Settings, default: int) -> int:
    workers = settings.workers or default
    if workers > 1 and not CAN_SHARE_PORTS:
        raise InvalidInput("--workers", "only Linux shares a port between processes; start replicas instead")
    return workers
