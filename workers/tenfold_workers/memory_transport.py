"""Celery's in-memory transport, woken by each message where the stock one would poll."""

from queue import Empty
from threading import Event
from typing import Any

from kombu.transport import memory

_changed = Event()


class Channel(memory.Channel):  # type: ignore[misc]
    def basic_publish(self, *arguments: Any, **options: Any) -> None:
        super().basic_publish(*arguments, **options)
        _changed.set()

    def basic_ack(self, *arguments: Any, **options: Any) -> None:
        super().basic_ack(*arguments, **options)
        _changed.set()  # There is room for another message.


class Transport(memory.Transport):  # type: ignore[misc]
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        _changed.clear()
        try:
            self.cycle.get(self._deliver, timeout=timeout)
        except Empty:
            _changed.wait(timeout)
            raise TimeoutError from None
