import pytest
from paraview import simple


@pytest.fixture(autouse=True)
def empty_pipeline():
    yield
    sources = sorted(simple.GetSources().items(), key=lambda item: -int(item[0][1]))
    for _, proxy in sources:
        simple.Delete(proxy)


def pytest_terminal_summary(terminalreporter):
    """Names the skipped tests as run_ctest.py expects."""
    for report in terminalreporter.stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        terminalreporter.write_line(f"Skipped: {reason}\n[  SKIPPED ] {report.nodeid}")
