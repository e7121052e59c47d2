import pytest
from paraview import simple


@pytest.fixture(autouse=True)
def empty_pipeline():
    yield
    sources = sorted(simple.GetSources().items(), key=lambda item: -int(item[0][1]))
    for _, proxy in sources:
        simple.Delete(proxy)
