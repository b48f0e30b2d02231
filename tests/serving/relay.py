"""A slow link on loopback. All of its connections share one queue each way, as they would a real link's."""

import asyncio
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

# How far a sender may run ahead of the link, as into a router's buffer.
BUFFER_SECONDS = 1.5


class Direction:
    def __init__(self, bits_per_second, delay):
        self._rate, self._delay, self._free_at = bits_per_second / 8, delay, 0

    async def carry(self, reader, writer):
        in_flight = asyncio.Queue()

        async def deliver():
            while (packet := await in_flight.get()) is not None:
                await asyncio.sleep(packet[0] - time.monotonic())
                writer.write(packet[1])
            writer.close()

        delivery = asyncio.create_task(deliver())
        with suppress(ConnectionError):
            while data := await reader.read(8192):
                self._free_at = max(self._free_at, time.monotonic()) + len(data) / self._rate
                in_flight.put_nowait((self._free_at + self._delay, data))
                await asyncio.sleep(self._free_at - time.monotonic() - BUFFER_SECONDS)
        in_flight.put_nowait(None)
        await delivery


@contextmanager
def relay(target, bits_per_second, delay):
    """Gives the address that leads to `target`, with `delay` seconds each way."""
    out, back = Direction(bits_per_second, delay), Direction(bits_per_second, delay)

    async def join(reader, writer):
        with suppress(ConnectionError, asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection(*target.split(":"))
            await asyncio.gather(out.carry(reader, far_writer), back.carry(far_reader, writer))

    with asyncio.Runner() as runner, ExitStack() as stack:
        loop, over = runner.get_loop(), asyncio.Event()
        server = runner.run(asyncio.start_server(join, "127.0.0.1", 0))
        thread = threading.Thread(target=loop.run_until_complete, args=(over.wait(),))
        thread.start()
        stack.callback(server.close)
        stack.callback(thread.join)
        stack.callback(loop.call_soon_threadsafe, over.set)
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
