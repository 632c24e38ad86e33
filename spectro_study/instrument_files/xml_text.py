"""The XML inside instrument files."""

import re
from xml.etree.ElementTree import Element, fromstring

from spectro_core.errors import DataError


def parse_xml(content: bytes) -> Element:
    """Parse the printable ASCII alone: vendors' locale fields hold bytes that XML forbids."""
    printable = re.sub(rb"[^\x20-\x7e\s]|&#x?[0-9a-fA-F]+;", b"", content)
    if b"<!DOCTYPE" in printable or b"<!ENTITY" in printable:
        raise DataError("its XML declares entities, which no instrument does")
    return fromstring(printable)
