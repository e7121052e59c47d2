"""Whichever allocation fails, a stage says so and runs again, or copes."""

import pytest
from harness import assert_one_error, assert_same, run
from harness.hosts import mark_modified
from harness.memory import failing_allocations, needs_failing_malloc

from .stages import STAGES


@needs_failing_malloc
@pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)
def test_memory_runs_out(stage):
    def run_again():
        mark_modified(proxy)
        return run(proxy)

    proxy = stage.create()
    run(proxy)  # so that its inputs are there
    for result in failing_allocations(run_again):
        if result.errors:
            assert_one_error(result, "emory")
        else:
            assert_same(result, stage.plain[0])
    assert_same(run_again(), stage.plain[0])
