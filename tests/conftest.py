import os

import pytest
from host_choice import IN_PARAVIEW

pytest.register_assert_rewrite("harness", "contract.stages")


def pytest_configure(config):
    for marker in (
        "paraview: needs ParaView or the plugin's build, and is deselected without",
        "plain_vtk: needs PyPI's VTK or PyVista, and is deselected in ParaView",
    ):
        config.addinivalue_line("markers", marker)


def pytest_collection_modifyitems(config, items):
    other = "plain_vtk" if IN_PARAVIEW else "paraview"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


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
