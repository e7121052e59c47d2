"""Writes ParaView's proxies from the stages' tables: proxies.py LIBSONDE OUTPUT"""

from __future__ import annotations

import itertools
import sys
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from catalogue import Table, label_of, numbers_text, read_stages

LATTICES = ["vtkImageData", "vtkRectilinearGrid", "vtkCompositeDataSet"]
DATA_TYPES = {
    "image": LATTICES,
    "table": ["vtkTable"],
    "points": ["vtkPointSet"],
    "data set": ["vtkDataSet", "vtkCompositeDataSet"],
    "any": [*LATTICES, "vtkTable"],
}


def add(parent: Element, tag: str, **attributes: object) -> Element:
    """Attributes that are None are left out."""
    given = {key: str(value) for key, value in attributes.items() if value is not None}
    return SubElement(parent, tag, given)


def hints(parent: Element) -> Element:
    found = parent.find("Hints")
    return add(parent, "Hints") if found is None else found


def require_input(domain: Element, stage: Table) -> None:
    name = stage["inputs"][0]["name"]
    add(add(domain, "RequiredProperties"), "Property", name=name, function="Input")


def add_input(proxy: Element, stage: Table, number: int) -> None:
    port, writes = stage["inputs"][number], not stage["outputs"]
    item = add(
        proxy,
        "InputProperty",
        name=port["name"],
        label=label_of(port),
        command="SetInputConnection",
        port_index=number,
        null_on_empty=1 if port["optional"] else None,
        panel_visibility="never" if writes and number == 0 else None,
    )
    groups = add(item, "ProxyGroupDomain", name="groups")
    for group in ("sources", "filters"):
        add(groups, "Group", name=group)
    composites = int(port["takes"] != "table") if writes else None
    types = add(item, "DataTypeDomain", name="input_type", composite_data_supported=composites)
    for name in DATA_TYPES[port["takes"]]:
        add(types, "DataType", value=name)
    if port["takes"] != "table" and number == 0:
        # ParaView crashes as it lists a table's column that has no name, such as pandas' index.
        listed = "point" if port["takes"] == "any" else "any"
        add(item, "InputArrayDomain", name="arrays", attribute_type=listed, optional=1)
    if port["optional"]:
        add(hints(item), "Optional")
    add(item, "Documentation").text = port["help"]


def add_condition(item: Element, condition: Table | None, greyed: bool = False) -> None:
    if condition:
        values = numbers_text(condition["values"])
        add(
            hints(item),
            "PropertyWidgetDecorator",
            type="GenericDecorator",
            mode="enabled_state" if greyed else "visibility",
            property=condition["option"],
            inverse=1 if condition["inverse"] else None,
            **{"values" if " " in values else "value": values},
        )


def has_slider(option: Table) -> bool:
    """ParaView draws one for a range with both ends. It has no room for a unit, and few steps."""
    if len(option["default"]) != 1 or None in (option["least"], option["most"]):
        return False
    span = option["most"] - option["least"]
    return bool(span <= 128 if option["whole"] else span <= 2 and option["unit"] == "1")


def captions_of(option: Table) -> list[str]:
    """What stands before each field: the columns' labels, or else a short unit before the first."""
    unit = option["unit"]
    if option["columns"] or unit == "1" or len(unit) > 11 or option["kind"] == "numbers":
        return list(option["columns"])
    return [unit] + [" "] * (len(option["default"]) - 1)


def add_range(item: Element, stage: Table, option: Table) -> None:
    if option["picked"]:
        domain = add(item, "BoundsDomain", name="range", mode="normal", default_mode="mid")
        require_input(domain, stage)
    elif option["least"] is not None and option["kind"] == "number":
        lows = numbers_text([min(option["least"], value) for value in option["default"]])
        high = option["most"] if has_slider(option) else None
        add(
            item,
            f"{'Int' if option['whole'] else 'Double'}RangeDomain",
            name="range",
            min=lows,
            max=high,
        )
    if captions := captions_of(option):
        labels = add(hints(item), "ShowComponentLabels")
        for component, text in enumerate(captions):
            add(labels, "ComponentLabel", component=component, label=text)


def add_domain(item: Element, stage: Table, option: Table) -> None:
    kind = option["kind"]
    if kind in ("number", "numbers"):
        add_range(item, stage, option)
    elif kind == "switch":
        add(item, "BooleanDomain", name="bool")
    elif kind == "choice":
        entries = add(item, "EnumerationDomain", name="enum")
        for text, value in option["choices"].items():
            add(entries, "Entry", value=value, text=text)
    elif kind == "array":
        none = "Auto" if option["or_auto"] else "None"
        arrays = add(
            item, "ArrayListDomain", name="array_list", input_domain_name="arrays", none_string=none
        )
        require_input(arrays, stage)
        add(hints(item), "NoDefault")  # or ParaView would guess another array
    elif kind in ("file", "files") and stage["outputs"]:
        item.set("animateable", "0")
        add(item, "FileListDomain", name="files")
        if option["extensions"]:
            extensions, files = option["extensions"], stage["file_kind"]
            add(hints(item), "FileChooser", extensions=extensions, file_description=files)


def add_option(proxy: Element, stage: Table, option: Table) -> None:
    name, kind, default = option["name"], option["kind"], option["default"]
    numeric = isinstance(default, list)
    tag = "String" if not numeric else "Int" if option["whole"] else "Double"
    item = add(proxy, f"{tag}VectorProperty", name=name, label=label_of(option))
    if kind in ("numbers", "texts", "files"):
        item.attrib.update(
            command=f"Add{name}",
            clean_command=f"Clear{name}",
            repeat_command="1",
            number_of_elements="0",
            number_of_elements_per_command=str(len(option["columns"]) or 1),
        )
    else:
        item.set("command", f"Set{name}")
        item.set("number_of_elements", str(len(default) if numeric else 1))
        item.set("default_values", numbers_text(default) if numeric else default)
    if name == "FileName":  # ParaView's own dialog sets it
        item.set("panel_visibility", "never")
    elif option["advanced"]:
        item.set("panel_visibility", "advanced")
    add_domain(item, stage, option)
    add_condition(item, option["shown_if"], option["greyed"])
    allowed = f" Allowed: {option['range']}." if option["range"] else ""
    add(item, "Documentation").text = option["help"] + allowed


def add_groups(proxy: Element, stage: Table) -> None:
    for group, members in itertools.groupby(stage["options"], lambda option: option["group"]):
        if not group:
            continue
        visibility = "advanced" if group["advanced"] else None
        item = add(proxy, "PropertyGroup", label=group["label"], panel_visibility=visibility)
        for option in members:
            function = "WorldPosition" if option["picked"] else None
            add(item, "Property", name=option["name"], function=function)
            if option["picked"]:
                item.set("panel_widget", "InteractiveHandle")
                add(item, "Property", name=stage["inputs"][0]["name"], function="Input")
        add_condition(item, group["shown_if"])


def add_view_hints(proxy: Element, stage: Table) -> None:
    for number, output in enumerate(stage["outputs"]):
        port = number if len(stage["outputs"]) > 1 else None
        if output["shown_as"]:
            shown = output["shown_as"]
            add(hints(proxy), "RepresentationType", view="RenderView", type=shown, port=port)
        if output["hidden"]:
            add(hints(proxy), "View", type="None", port=port)
        if output["chart"]:
            chart = f"Sonde{output['chart']}Representation"
            add(hints(proxy), "View", type="XYChartView", port=port)
            add(hints(proxy), "Representation", view="XYChartView", type=chart, port=port)
            add(hints(proxy), "Plotable")


def add_menu_hints(proxy: Element, stage: Table) -> None:
    if not stage["file_kind"]:
        add(hints(proxy), "ShowInMenu", category="Sonde")
        return
    if not stage["outputs"]:
        for name in ("Input", "FileName"):
            add(hints(proxy), "Property", name=name, show=0)
    add(
        hints(proxy),
        "ReaderFactory" if stage["outputs"] else "WriterFactory",
        extensions=stage["extensions"],
        filename_patterns=stage["file_patterns"],
        file_description=stage["file_kind"],
    )


def add_proxy(group: Element, stage: Table) -> None:
    writes = not stage["outputs"]
    proxy = add(
        group,
        "PWriterProxy" if writes else "SourceProxy",
        name=f"Sonde{stage['name']}",
        label=f"Sonde {label_of(stage)}",
        file_name_method="SetFileName" if writes else None,
        si_class="vtkSISondeWriterProxy" if writes else None,
        **{"class": f"vtkSonde{stage['name']}"},
    )
    summaries = {"short_help": stage["summary"], "long_help": stage["purpose"]}
    add(proxy, "Documentation", **summaries).text = stage["help"]
    for number in range(len(stage["inputs"])):
        add_input(proxy, stage, number)
    for number, output in enumerate(stage["outputs"]):
        if output["name"]:
            add(proxy, "OutputPort", name=output["name"], index=number)
    for option in stage["options"]:
        add_option(proxy, stage, option)
    if stage["has_times"]:
        steps = add(
            proxy,
            "DoubleVectorProperty",
            name="TimestepValues",
            label="Timestep Values",
            repeatable=1,
            information_only=1,
        )
        add(steps, "TimeStepsInformationHelper")
    add_groups(proxy, stage)
    add_menu_hints(proxy, stage)
    add_view_hints(proxy, stage)


def proxies(stages: list[Table]) -> Element:
    root = Element("ServerManagerConfiguration")
    groups = {
        name: add(root, "ProxyGroup", name=name) for name in ("sources", "filters", "writers")
    }
    for stage in stages:
        kind = "writers" if not stage["outputs"] else "filters" if stage["inputs"] else "sources"
        add_proxy(groups[kind], stage)
    indent(root)
    return root


if __name__ == "__main__":
    tree = proxies(read_stages(Path(sys.argv[1])))
    Path(sys.argv[2]).write_text(tostring(tree, encoding="unicode") + "\n", encoding="utf-8")
