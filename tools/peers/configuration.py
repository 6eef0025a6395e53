"""Hadoop's XML configuration files."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

Properties = Mapping[str, object]


def spell(value: object) -> str:
    """A property's value as Hadoop and Spark write it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def to_xml(properties: Properties) -> str:
    root = ElementTree.Element("configuration")
    for name, value in properties.items():
        element = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(element, "name").text = name
        ElementTree.SubElement(element, "value").text = spell(value)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def write_configuration(path: Path, properties: Properties) -> None:
    """Replaces `path` in one step, so that a daemon never reads half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(to_xml(properties))
    partial.replace(path)


def read_configuration(path: Path) -> dict[str, str]:
    return {
        element.findtext("name", ""): element.findtext("value", "")
        for element in ElementTree.parse(path).iter("property")
    }
