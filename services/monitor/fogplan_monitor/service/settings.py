"""What a monitor can be told."""

from typing import TYPE_CHECKING

from fogplan_serving.settings import Settings

if TYPE_CHECKING:
    from fogplan_serving.dispatch import Service


class MonitorSettings(Settings):
    name = "monitor"

    listen: str = "127.0.0.1:50053"

    def build(self) -> "Service":
        from fogplan_monitor.service.server import build

        return build()
