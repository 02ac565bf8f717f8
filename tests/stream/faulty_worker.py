"""`earlyrisk worker` with one part replaced by a failing one: `faulty_worker.py FAULT worker ...`."""

import asyncio
import os
import signal
import sys
import time
from itertools import count
from pkgutil import resolve_name

from earlyrisk.cli.app import main

STEPS = {
    "decoding": "earlyrisk.stream.intake:_decode",
    "reading-states": "earlyrisk.engine.step:Step._recall",
    "folding": "earlyrisk.engine.step:Step._advance",
    "inserting": "earlyrisk.ledger.commit:record_offsets",
    "committing": "earlyrisk.engine.step:commit",
    "caching": "earlyrisk.stream.cache:RedisCache.write",
    "acknowledging": "earlyrisk.stream.intake:Intake.take",
    "publishing": "earlyrisk.stream.relay:Relay._send",
}
READ = "earlyrisk.models.hashed:Hashed.read"


def after(target, action):
    """Call `action(number of the call, arguments)` each time that the target returns."""
    module, _, path = target.partition(":")
    owner_name, _, name = path.rpartition(".")
    owner = resolve_name(f"{module}:{owner_name}")
    original, calls = getattr(owner, name), count(1)

    def replaced(*arguments):
        result = original(*arguments)
        action(next(calls), arguments)
        return result

    setattr(owner, name, replaced)


def send(number):
    os.kill(os.getpid(), number)


def fail(arguments):
    raise RuntimeError(f"cannot read {arguments}")


def dawdle(seconds):
    print("slow batch", file=sys.stderr, flush=True)
    time.sleep(seconds)


async def idle(*_):
    await asyncio.sleep(0.1)


def inject(fault):
    kind, _, step = fault.partition(":")
    match kind:
        case "kill" if step == "publishing":
            after(STEPS[step], lambda _, arguments: arguments[-1] and send(signal.SIGKILL))
        case "kill":
            after(STEPS[step], lambda call, _: call == 2 and send(signal.SIGKILL))
        case "pause":
            after(STEPS[step], lambda call, _: call == 2 and send(signal.SIGSTOP))
        case "raise":
            after(STEPS[step], lambda call, arguments: call == 2 and fail(arguments))
        case "slow":
            after(READ, lambda call, _: call == 1 and dawdle(float(step)))
        case "deaf":  # a stall that the worker cannot know of
            after(
                "earlyrisk.stream.agent:Agent.__init__",
                lambda _, arguments: setattr(arguments[0], "_feed", idle),
            )
        case "poison":
            after(
                READ, lambda _, arguments: any("poison" in text for text in arguments[1]) and fail(arguments)
            )
        case "broken":
            after(READ, lambda call, arguments: call > 1 and fail(arguments))


if __name__ == "__main__":
    inject(sys.argv.pop(1))
    main()
