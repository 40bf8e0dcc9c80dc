"""An evaluation as JUnit XML: one test case per item."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bss_cli.core.scoring.results import Evaluation
from bss_cli.io.reports.as_text import item_table, summary_text

SUITE = "bss evaluate"
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(evaluation: Evaluation) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=SUITE)
    items, failures = {item.name: item for item in evaluation.items}, evaluation.failures_by_item()
    for name in dict.fromkeys([*items, *failures]):  # A failure may be of an item that this run lacks, or of none.
        case = SubElement(suite, "testcase", classname=SUITE, name=name or "all items")
        item = items.get(name or "")
        if messages := [failure.message for failure in failures.get(name, ())]:
            SubElement(case, "failure", message="; ".join(messages), type="gate").text = "\n".join(messages)
        elif item and item.error:
            SubElement(case, "error", message=item.error, type="input").text = item.error
        if item and item.sources:
            SubElement(case, "system-out").text = item_table(item)
    if summary := summary_text(evaluation):
        SubElement(suite, "system-out").text = summary
    for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        root.attrib[count] = suite.attrib[count] = str(len(list(suite.iter(tag))))
    indent(root)
    text = NOT_XML.sub(lambda found: ascii(found[0]).strip("'"), tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
