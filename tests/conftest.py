import os

import pytest
from host_choice import IN_PARAVIEW

pytest.register_assert_rewrite("harness", "contract.stages")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "paraview: needs ParaView or the plugin's build; deselected on plain VTK"
    )


def pytest_collection_modifyitems(config, items):
    if not IN_PARAVIEW:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("paraview")])
        items[:] = [item for item in items if not item.get_closest_marker("paraview")]


@pytest.fixture(autouse=IN_PARAVIEW)
def empty_pipeline():
    from paraview import simple

    yield
    sources = sorted(simple.GetSources().items(), key=lambda item: -int(item[0][1]))
    for _, proxy in sources:
        simple.Delete(proxy)


def pytest_sessionfinish(session):
    """On plain VTK no run_ctest.py looks at the skipped tests."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and not IN_PARAVIEW and os.environ.get("SONDE_REQUIRE_TESTS") == "1":
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    """Names the skipped tests as run_ctest.py expects."""
    for report in terminalreporter.stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        terminalreporter.write_line(f"Skipped: {reason}\n[  SKIPPED ] {report.nodeid}")
