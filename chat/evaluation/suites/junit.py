"""An evaluation as JUnit XML, which CI services show as a list of tests."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from chat.evaluation.suites.outcomes import CaseOutcome, Outcome
from chat.models import Evaluation

# XML 1.0 cannot hold these, even as references, and ElementTree writes them all the same.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(evaluation: Evaluation, cases: list[CaseOutcome]) -> bytes:
    counts = Counter(case.outcome for case in cases)
    totals = {
        "name": evaluation.agent_name,
        "tests": str(len(cases)),
        "failures": str(counts[Outcome.FAILED]),
        "errors": str(counts[Outcome.ERROR]),
        "time": f"{evaluation.duration.total_seconds():.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, skipped="0")
    for case in cases:
        names = {"classname": evaluation.agent_name, "name": case.name}
        element = SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
        if case.outcome != Outcome.PASSED:
            tag = "failure" if case.outcome == Outcome.FAILED else "error"
            fault = SubElement(element, tag, message=" ".join(case.reasons))
            fault.text = "\n".join([*case.reasons, case.evidence]).strip()
        elif case.reasons:
            SubElement(element, "system-out").text = "\n".join(case.reasons)
    indent(root)
    text = _FORBIDDEN.sub(lambda found: ascii(found[0])[1:-1], tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()
