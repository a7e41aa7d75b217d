"""Profiles that have been through a spreadsheet, or are damaged."""

import csv
import io
import re

import pytest
from analyse.samples import rows_of, run, write

TIMES = {64: {"a": 1.25, "b": 2.5}, 4096: {"a": 1234.5, "b": 0.0625}}


def resaved(text, separator=",", cell=lambda text: text, **options):
    saved = io.StringIO()
    rows = ([cell(each) for each in row] for row in csv.reader(text.splitlines()))
    csv.writer(saved, delimiter=separator, **options).writerows(rows)
    return saved.getvalue()


def german(cell):
    if re.fullmatch(r"\d+(\.\d+)?", cell):
        return f"{float(cell):,}".removesuffix(".0").translate(str.maketrans(",.", ".,"))
    return {"true": "WAHR", "false": "FALSCH"}.get(cell, cell)


FORMS = {
    "bom": lambda text: "\ufeff" + resaved(text),
    "tabs": lambda text: resaved(text, "\t", quoting=csv.QUOTE_ALL),
    "german": lambda text: resaved(text, ";", german),
    "quoted decimal commas": lambda text: resaved(text, ",", german),
    "booleans": lambda text: text.replace("true", "TRUE").replace("false", "FALSE"),
    "title": lambda text: "sep=,\nTimes of Monday,,\n\n" + text.replace("\n", "\n,,,\n"),
    "header": lambda text: text.replace(header := text.partition("\n")[0], header.upper()),
    "no-break spaces": lambda text: text.replace(" prec=", "\xa0prec=", 1),
    "scientific": lambda text: resaved(text, ";", german).replace("0,0625", "6.25e-02"),
    "some left as text": lambda text: resaved(text, ";", german).replace("0,0625", "0.0625"),
    "joined": lambda text: text + text,
}


@pytest.fixture
def clean(tmp_path):
    return write(tmp_path / "rows.csv", rows_of(TIMES))


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_files_result(clean, form):
    def results():
        return run("tune", clean), run("report", clean).out.partition("\n")[2]

    expected = results()
    clean.write_text(FORMS[form](clean.read_text()), encoding="utf-8")
    assert results() == expected
    assert expected[0].code == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",2.5,", ",fast,", "rows.csv:3: time_ms is 'fast'"),
        (",2.5,", ",-2.5,", "rows.csv:3: time_ms is '-2.5'"),
        (",2.5,", ",0,", "rows.csv:3: time_ms is 0"),
        (",2.5,", ",2,5,", "rows.csv:3: the row has more cells"),
        ("\n1,", "\n2,", "rows.csv:2: a row of version '2'"),
        ("fp16,op,op_fp16_b", "FP16,op,op_fp16_b", "rows.csv:3: `problem` is spelt otherwise"),
        (
            "op,n=64 prec=fp16,op,op_fp16_b",
            "OP,n=64 prec=fp16,op,op_fp16_b",
            "rows.csv:3: the operator OP is spelt otherwise",
        ),
        ("passed", "pased", "did you mean 'passed'"),
        ("time_ms", "ms", "the header lacks time_ms"),
        ("fact.n", "size", "the header lacks fact.n"),
        (",", " ", "has no header row"),
    ],
)
def test_damage_is_named_with_its_line(clean, old, new, message):
    clean.write_text(clean.read_text().replace(old, new))
    code, _, err = run("report", clean)
    assert (code, message in err) == (2, True), err


def test_a_last_row_that_was_cut_short_is_left_out(clean):
    clean.write_text(clean.read_text()[:-40])
    code, out, err = run("report", clean)
    assert (code, "3 passed" in out, "rows.csv:5: the last row was cut short" in err) == (0, True, True)
