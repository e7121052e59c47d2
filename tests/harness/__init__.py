"""What the pipelines' tests share: numpy data in, numpy results out, on any number of ranks."""

from samples.cuts import Cut
from samples.data import Data, Table

from .hosts import simple
from .pipeline import (
    Result,
    assert_close,
    assert_one_error,
    assert_same,
    data_file,
    relative_l2,
    run,
    source,
)

__all__ = [
    "Cut",
    "Data",
    "Result",
    "Table",
    "assert_close",
    "assert_one_error",
    "assert_same",
    "data_file",
    "relative_l2",
    "run",
    "simple",
    "source",
]
