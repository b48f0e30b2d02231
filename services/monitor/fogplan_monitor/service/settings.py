"""The settings of a monitor server."""

from fogplan_serving.settings import Settings


class MonitorSettings(Settings):
    name = "monitor"

    listen: str = "127.0.0.1:50053"
