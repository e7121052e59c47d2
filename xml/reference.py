"""Writes the reference pages from the stages' tables: reference.py LIBSONDE FOLDER"""

from __future__ import annotations

import sys
from pathlib import Path

from catalogue import Table, numbers_text, read_notes, read_stages

NOTICE = "<!-- Generated from the tables in filters/ by: cmake --build build --target reference -->"


def prose(text: str | None) -> str:
    plain = text or ""
    for mark in "|*<":
        plain = plain.replace(mark, "\\" + mark)
    return plain


def table(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def choice_names(option: Table, values: list[float]) -> list[str]:
    names = {"off": 0, "on": 1} if option["kind"] == "switch" else option["choices"]
    quote = "" if option["kind"] == "switch" else "`"
    found = [f"{quote}{name}{quote}" for name, value in names.items() if value in values]
    return found or [numbers_text(values)]


def default_of(option: Table) -> str:
    if isinstance(option["default"], list):
        return choice_names(option, option["default"])[0]
    return f"`{option['default']}`" if option["default"] else ""


def condition_text(stage: Table, condition: Table | None) -> str:
    if not condition:
        return ""
    (other,) = (option for option in stage["options"] if option["name"] == condition["option"])
    values = " or ".join(choice_names(other, condition["values"]))
    return f" Used {'unless' if condition['inverse'] else 'if'} `{other['name']}` is {values}."


def option_row(stage: Table, option: Table) -> list[str]:
    choices = ", ".join(f"`{name}` ({value})" for name, value in option["choices"].items())
    meaning = prose(option["help"])
    if option["columns"] and option["kind"] == "numbers":
        meaning += f" Columns: {', '.join(map(prose, option['columns']))}."
    meaning += condition_text(stage, option["shown_if"] or (option["group"] or {}).get("shown_if"))
    if option["recorded"]:
        meaning += f" Note: [`{option['recorded']}`](notes.md)."
    allowed = prose(option["range"]) + (f"; usual: {option['usual']}" if option["usual"] else "")
    return [f"`{option['name']}`", default_of(option), choices or allowed, meaning]


def output_section(stage: Table, number: int) -> str:
    output = stage["outputs"][number]
    title = f"## Output {number}: {output['name']}" if output["name"] else "## Output"
    rows = [
        [
            f"`{array['name']}`",
            ", ".join(array["component_names"]) or str(array["components"]),
            prose(array["unit"]),
            prose(array["help"]),
        ]
        for array in output["arrays"]
    ]
    arrays = table(["Array", "Components", "Unit", "Meaning"], rows) if rows else "No arrays."
    return f"{title}\n\n{arrays}"


def page(stage: Table) -> str:
    name = stage["name"]
    inputs = [
        [
            f"`{port['name']}`",
            "optional input" if port["optional"] else "input",
            "",
            prose(port["help"]),
        ]
        for port in stage["inputs"]
    ]
    options = [option_row(stage, option) for option in stage["options"]]
    parts = [
        NOTICE,
        f"# Sonde{name}",
        f"{prose(stage['purpose'])} {prose(stage['help'])}".strip(),
        f'VTK class: `vtkSonde{name}`. In C: `sonde_stage_create("{name}")`.',
        table(["Property", "Default", "Allowed", "Meaning"], inputs + options),
        *(output_section(stage, number) for number in range(len(stage["outputs"]))),
    ]
    return "\n\n".join(parts) + "\n"


def notes_page(notes: list[list[str]]) -> str:
    rows = [[f"`{name}`", kind, prose(unit), prose(meaning)] for name, kind, unit, meaning in notes]
    lead = (
        "Notes are the facts that stages hand on with their data. ParaView shows them as field "
        "data. A `*` stands for any text. The FITS readers also record header keywords. A note "
        "that no other page of the manual names may change."
    )
    return (
        "\n\n".join([NOTICE, "# Notes", lead, table(["Note", "Type", "Unit", "Meaning"], rows)])
        + "\n"
    )


def pages(library: Path) -> dict[str, str]:
    """Each file's name and text."""
    stages = {f"Sonde{stage['name']}": stage for stage in read_stages(library)}
    rows = [[f"[{name}]({name}.md)", prose(stage["summary"])] for name, stage in stages.items()]
    lead = "A property's default is always allowed. [Notes](notes.md) lists what stages hand on."
    index = [NOTICE, "# Property reference", lead, table(["Stage", "What it does"], rows)]
    return {
        **{f"{name}.md": page(stage) for name, stage in stages.items()},
        "notes.md": notes_page(read_notes(library)),
        "README.md": "\n\n".join(index) + "\n",
    }


if __name__ == "__main__":
    out = Path(sys.argv[2])
    out.mkdir(exist_ok=True)
    for file_name, text in pages(Path(sys.argv[1])).items():
        (out / file_name).write_text(text, encoding="utf-8")
