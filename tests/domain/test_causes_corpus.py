import json
from collections import defaultdict
from pathlib import Path

import pytest

from errmgr.domain.causes import cause_title, classify

CASES = Path(__file__).parents[1] / "cases"


@pytest.fixture(params=["messages.json", "messages_more.json"])
def causes(request):
    return json.loads((CASES / request.param).read_text(encoding="utf-8"))


def titles(cause):
    return {cause_title(message) for message in cause["messages"]}


def test_nine_causes_in_ten_come_out_as_one_group(causes):
    split = {cause["cause"]: titles(cause) for cause in causes if len(titles(cause)) > 1}
    assert len(split) <= 0.1 * len(causes), split


def test_no_group_mixes_two_causes(causes):
    groups = defaultdict(set)
    for cause in causes:
        for title in titles(cause):
            groups[cause["code"], title].add(cause["cause"])
    assert [names for names in groups.values() if len(names) > 1] == []


def test_most_messages_are_classified_as_labelled(causes):
    verdicts = [
        classify(cause["code"], cause_title(message)) == cause["classification"]
        for cause in causes
        for message in cause["messages"]
    ]
    assert sum(verdicts) >= 0.85 * len(verdicts)
