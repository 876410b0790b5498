"""The gate as JUnit XML: a test case for each check."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from judgecal.report.escape import unquoted
from judgecal.report.headline import first_lines, plain_heading
from judgecal.report.outline import findings, usage
from judgecal.results.report import Report


def render_junit(report: Report) -> str:
    checks = report.gate.checks
    failures = sum(not check.passed for check in checks)
    totals = {"name": "judgecal", "tests": str(len(checks)), "failures": str(failures)}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, errors="0", skipped="0")
    for check in checks:
        case = SubElement(suite, "testcase", classname="judgecal.gate", name=unquoted(check.name))
        message = unquoted(check.message)
        if check.passed:
            SubElement(case, "system-out").text = message
        else:
            SubElement(case, "failure", message=message).text = message
    lines = map(unquoted, [*first_lines(report), *findings(report), usage(report)])
    SubElement(suite, "system-out").text = "\n".join([plain_heading(report), *lines])
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
