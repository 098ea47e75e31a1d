"""The simulation's checker can fail. This needs the compiler, and the build folder."""

import pytest
from harness.program import EXECUTABLE
from sabotage import SABOTAGES, is_caught

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", SABOTAGES)
def test_the_simulation_catches_a_missing_safeguard(name):
    assert is_caught(name, EXECUTABLE.parents[1])
