"""What the storage takes as JSON."""

import json
from collections import OrderedDict
from datetime import date
from decimal import Decimal

import pytest

from lineal.objects import document_text


@pytest.mark.parametrize("document", [{}, [], {"ключ": [1, 2.5, None, True, 2**80]}, [OrderedDict(b=1, a=2)]])
def test_a_document_comes_back_as_it_went_in(document):
    assert json.loads(document_text(document)) == document


def test_a_tuple_becomes_a_list_and_may_occur_twice():
    pair = (1, 2)
    assert json.loads(document_text([pair, pair])) == [[1, 2], [1, 2]]


@pytest.mark.parametrize(
    ("document", "error", "says"),
    [
        ({"a": [float("nan")]}, ValueError, r"data\['a'\]\[0\] is nan"),
        ([float("-inf")], ValueError, "is -inf"),
        ({"a": {1: 2}}, TypeError, r"data\['a'\] has the key 1"),
        ({"day": date(2026, 1, 5)}, TypeError, "of type date"),
        ([Decimal(1)], TypeError, "of type Decimal"),
        ([{1}], TypeError, "of type set"),
    ],
)
def test_what_would_change_is_refused_with_its_place(document, error, says):
    with pytest.raises(error, match=says):
        document_text(document)


def test_a_cycle_is_refused():
    document = []
    document.append(document)
    with pytest.raises(ValueError, match="contains itself"):
        document_text(document)
