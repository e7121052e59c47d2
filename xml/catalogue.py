"""The stages' tables and the table of notes, as libsonde describes them."""

from __future__ import annotations

import ctypes
import itertools
import json
import re
from pathlib import Path
from typing import Any

Table = dict[str, Any]


def read_stages(library: Path) -> list[Table]:
    sonde = ctypes.CDLL(str(library))
    sonde.sonde_stage_name.restype = sonde.sonde_stage_description.restype = ctypes.c_char_p
    sonde.sonde_stage_create.restype = ctypes.c_void_p
    stages = []
    for name in itertools.takewhile(bool, map(sonde.sonde_stage_name, itertools.count())):
        stage = ctypes.c_void_p(sonde.sonde_stage_create(name))
        description = sonde.sonde_stage_description(stage)
        if description is None:
            raise ValueError(f"A row of {name.decode()} has a bad default or condition.")
        stages.append(json.loads(description))
        sonde.sonde_stage_destroy(stage)
    return sorted(stages, key=lambda stage: str(stage["name"]))


def read_notes(library: Path) -> list[list[str]]:
    """Each note's name, type, unit and meaning."""
    describe = ctypes.CDLL(str(library)).sonde_note_description
    describe.restype = ctypes.c_bool
    texts = (ctypes.c_char_p * 4)()
    notes: list[list[str]] = []
    while describe(len(notes), texts):
        notes.append([(text or b"").decode() for text in texts])
    return notes


def label_of(item: Table) -> str:
    """AIA94ErrorArray becomes AIA 94 Error Array, and T1Array becomes T1 Array."""
    breaks = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Z]{3})(?=[0-9])"
    return str(item.get("label") or re.sub(breaks, " ", item["name"]))


def numbers_text(values: list[float]) -> str:
    return " ".join(map(str, values))
