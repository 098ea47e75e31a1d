"""The memory of `confab serve` with many replies streaming at once through /v1/responses.

Every conversation has a history of 40 messages. No reply goes on until all have begun.
"""

import asyncio
import sys
from pathlib import Path

from driver import argument_parser
from served import HISTORY, SECONDS_A_PIECE, Connection, Model, make_conversations, serving

GOAL_MIB = 250


async def stream_all_at_once(model: Model, port: int, conversations: list[str]) -> None:
    all_streaming, connecting, waiting = asyncio.Event(), asyncio.Semaphore(200), len(conversations)
    model.pause = lambda piece: all_streaming.wait() if piece == 1 else asyncio.sleep(SECONDS_A_PIECE)

    async def client(conversation: str) -> None:
        nonlocal waiting
        async with connecting:
            connection = await Connection.to(port)
            await connection.first_token(conversation)
        waiting -= 1
        if waiting == 0:
            all_streaming.set()
        await connection.rest()
        connection.writer.close()

    await asyncio.gather(*map(client, conversations))


async def measure(program: Path, streams: int) -> bool:
    model = Model()
    with serving(program, await model.listen()) as server:
        conversations = await make_conversations(server.port, streams)
        before = server.peak_mib()
        await stream_all_at_once(model, server.port, conversations)
        assert model.fewest_messages > HISTORY, "a request lacked its history"
        peak = server.peak_mib()
    print(f"{streams} replies at once: {peak:.0f} MiB at the peak (goal for 5,000: {GOAL_MIB})")
    print(f"{before:.0f} MiB before them, and {1024 * (peak - before) / streams:.1f} KiB more for each")
    return peak <= GOAL_MIB


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--streams", type=int, default=5000)
    arguments = parser.parse_args()
    return 0 if asyncio.run(asyncio.wait_for(measure(arguments.program, arguments.streams), 900)) else 1


if __name__ == "__main__":
    sys.exit(main())
