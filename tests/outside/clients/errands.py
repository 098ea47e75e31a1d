"""What the Python clients share. Each runs in a folder with lease.pdf, and prints what test_clients.py expects."""

import base64
import json
from pathlib import Path

import pydantic

LEASE = Path("lease.pdf").read_bytes()
LEASE_URL = "data:application/pdf;base64," + base64.b64encode(LEASE).decode()


class City(pydantic.BaseModel):
    """A city."""

    name: str
    population: int


def weather(city: str) -> str:
    """The weather in a city."""
    return f"-3 in {city}"


def report(**routes):
    print(json.dumps(routes))
