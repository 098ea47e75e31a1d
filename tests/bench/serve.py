"""What `confab serve` adds to the first token under load, beside a bare relay that syncs each message.

Every conversation has a history of 40 messages, and is taken up once, so confab reads it from the store; the relay
has all in memory. The time is from the client's request to its first token, from a model that answers at once. The
goal is twice the relay's, at the median and the 99th percentile. Both include the harness's own time, which is measured
straight to the model: with that taken off, the relay's would be lost in the noise wherever a sync is quick.
"""

import asyncio
import contextlib
import itertools
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path += [str(Path(__file__).with_name("side_by_side")), str(Path(__file__).resolve().parents[2] / "scripts")]

from contenders import prepare_relay
from driver import argument_parser
from served import PIECES, SECONDS_A_PIECE, Connection, Model, make_conversations, serving

AT_ONCE, ROUNDS = 100, 20
GOAL = 2


async def first_token_ms(port: int, conversations: list[str]) -> tuple[float, float]:
    """Each client starts at a random moment, and then always has a reply streaming."""
    chooser = random.Random(1)

    async def client(own: list[str]) -> list[float]:
        connection, times = await Connection.to(port), []
        await asyncio.sleep(chooser.random() * PIECES * SECONDS_A_PIECE)
        for conversation in itertools.islice(itertools.cycle(own), ROUNDS):
            times.append(1000 * await connection.first_token(conversation))
            await connection.rest()
        connection.writer.close()
        return times

    clients = await asyncio.gather(*(client(conversations[at::AT_ONCE]) for at in range(AT_ONCE)))
    times = [each for own in clients for each in own]
    return statistics.median(times), statistics.quantiles(times, n=100)[98]


@contextlib.contextmanager
def bare_relay(model_port: int) -> Iterator[int]:
    """Gives its port."""
    with tempfile.TemporaryDirectory() as folder:
        command = prepare_relay("relay", Path()).command(f"http://127.0.0.1:{model_port}/v1", Path(folder))
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout
                yield int(process.stdout.readline().rsplit(b":", 1)[1])
            finally:
                process.kill()


async def measure(program: Path, count: int) -> bool:
    model_port = await Model().listen()
    times = {"straight to the model": await first_token_ms(model_port, [""] * AT_ONCE)}
    with bare_relay(model_port) as port:
        times["through the relay"] = await first_token_ms(port, await make_conversations(port, count))
    with serving(program, model_port) as server:
        times["through confab"] = await first_token_ms(server.port, await make_conversations(server.port, count))
    for name, (median, tail) in times.items():
        print(f"first token {name}, {AT_ONCE} at once: median {median:.2f} ms, 99th percentile {tail:.2f} ms")
    ratios = [confab / relay for _, relay, confab in zip(*times.values(), strict=True)]
    print(f"confab takes {ratios[0]:.2f} and {ratios[1]:.2f} times as long as the relay (goal: {GOAL})")
    return max(ratios) <= GOAL


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--conversations", type=int, default=AT_ONCE * ROUNDS, help=f"with {AT_ONCE}, each client keeps to one"
    )
    arguments = parser.parse_args()
    return 0 if asyncio.run(asyncio.wait_for(measure(arguments.program, arguments.conversations), 900)) else 1


if __name__ == "__main__":
    sys.exit(main())
