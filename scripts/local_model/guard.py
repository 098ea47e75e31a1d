"""`guard.py OWNER_PID COMMAND...` runs COMMAND for as long as its own parent, OWNER_PID, lives.

It must lead a process group, which it kills at the end: COMMAND may be a wrapper around the real server.
Watching the parent needs no help from it, so this works after kill -9 too.
"""

import os
import signal
import subprocess
import sys
import time


def main(owner: int, command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        server = subprocess.Popen(command)
        while os.getppid() == owner and server.poll() is None:
            time.sleep(0.1)
        if server.returncode is not None:
            print(f"{command[0]} ended with status {server.returncode}", flush=True)
        server.kill()  # It has nothing to save.
        server.wait()  # In a container there may be no one else to reap it.
    except OSError as error:
        print(error, flush=True)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
