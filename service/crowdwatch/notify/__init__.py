"""The loop that sends alert events to webhooks and MQTT, and calls the heartbeat URL."""

from crowdwatch.notify.notifier import Notifier
from crowdwatch.notify.webhook import send_test

__all__ = ["Notifier", "send_test"]
