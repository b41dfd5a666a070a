"""Capturing without holding up an event loop. Importing asyncio is slow, so this is only imported for that."""
import asyncio
import signal
from typing import Callable

from ._child import WARNING_INTERVAL, Child, Outcome


async def _outcome_of(child: Child) -> Outcome:
    loop = asyncio.get_running_loop()
    while True:
        woken = asyncio.Event()
        loop.add_reader(child.pidfd, woken.set)
        timer = loop.call_later(WARNING_INTERVAL, woken.set)
        try:
            await woken.wait()
        finally:
            timer.cancel()
            loop.remove_reader(child.pidfd)
        try:
            return child.outcome(0)
        except TimeoutError:
            continue


async def _end(starting: "asyncio.Future[Child]") -> None:
    try:
        child = await starting
    except (OSError, ValueError):
        return
    if child.pidfd >= 0:
        child.signal(signal.SIGKILL)
        await _outcome_of(child)


async def capture(start: Callable[[], Child]) -> Outcome:
    """Only the start takes a thread, so any number can run at once."""
    starting = asyncio.get_running_loop().run_in_executor(None, start)
    try:
        return await _outcome_of(await asyncio.shield(starting))
    except asyncio.CancelledError:
        await asyncio.shield(_end(starting))
        raise
