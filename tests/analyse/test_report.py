"""`kernelmill report` on made-up times."""

import re
from html.parser import HTMLParser

import pytest
from analyse.samples import row, rows_of, run, write

from kernelmill.analyse.findings import findings_of
from kernelmill.analyse.reader import read_profiles

TIMES = {64: {"a": 1.0, "b": 2.0, "c": 4.0}, 1024: {"a": 8.0, "b": 2.0, "c": 4.0}}
REFUSED = row(
    7, "", None, status="not_supported", device="", kernel="", instance="", instances="", message="no"
)


@pytest.fixture
def report(tmp_path):
    return lambda rows, *words: run("report", write(tmp_path / "rows.csv", rows), *words)


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def test_the_tables_give_the_best_the_loss_the_choices_and_the_losers(report):
    code, out, _ = report([*rows_of(TIMES), REFUSED])
    assert code == 0
    assert {
        "op on sm_90a (GPU 1): 6 passed, 1 not_supported",
        "On 2 problems, dispatch reaches 50.0% of the best instance by geometric mean, and 25.0% at worst.",
        "n=64 1 64 512 100.0% op_fp16_a",
        "n=1024 2 512 4096 25.0% op_fp16_b",
        "op tile b 70.7% c 35.4%",
        "op_fp16_c 2 50.0% 64 0 1.5",
        "n=7 not_supported no",
    } <= set(lines(out))


def test_several_operators_get_a_common_verdict(report):
    out = report([*rows_of(TIMES), *rows_of({64: TIMES[64]}, operator="other")]).out
    assert "All 2 operators on sm_90a (GPU 1). On 3 problems, dispatch reaches 63.0%" in out


def test_dispatch_loses_nothing_against_another_timing_of_itself(report):
    again = row(64, "a", 1.1, kernel="second", instance="second_a")
    assert "100.0% at worst" in report([*rows_of({64: TIMES[64]}), again]).out


def test_an_incorrect_instance_is_never_the_best(report):
    out = report([*rows_of(TIMES), row(4096, "b", None, status="incorrect")]).out
    assert "n=1024 4 256 2048 50.0% op_fp16_c" in lines(out)


def test_speed_for_build_time_rises_to_the_best(tmp_path):
    (found,) = findings_of(read_profiles([write(tmp_path / "rows.csv", rows_of(TIMES))], print), 0.02)
    assert [step[:2] for step in found.build_steps] == [(1, 1.5), (2, 3.0)]
    assert found.build_steps[-1].speed == 1


def test_the_page_has_every_plot_needs_no_other_file_and_keeps_text_as_text(report, tmp_path):
    marked = "<img src=x>&$\\frac$\x1b[2J"
    rows = [*rows_of(TIMES, device=marked), row(64, marked, 3.0, device=marked)]
    code, out, _ = report(rows, "--out", tmp_path / "new")
    page = Page(tmp_path / "new" / "report.html")
    assert (code, page.tags.count("svg"), page.tags.count("img")) == (0, 7, 0)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert marked in page.text
    assert "\x1b" not in out


@pytest.mark.parametrize(
    "rows",
    [
        [REFUSED],
        [row(64, "a", None, status="failed")],
        [row(64, "a", None)],
        [row(64, "b", 1.0, tflops="", gbps="", spill_bytes="", compile_seconds="", time_spread_ms="")],
        rows_of({64: {"b": 1.0, "c": 2.0}}, status="not_verified"),
    ],
    ids=["refused", "failed", "untimed", "bare", "undispatched"],
)
def test_rows_that_say_little_still_give_a_page(report, tmp_path, rows):
    code, out, _ = report(rows, "--out", tmp_path, "--against", tmp_path / "rows.csv")
    assert (code, "No plot" in Page(tmp_path / "report.html").text) == (0, True)
    assert not re.search(r"\b(nan|inf)\b", out)


def test_devices_are_never_mixed_and_an_emulator_is_named(report):
    out = report([*rows_of(TIMES), *rows_of(TIMES, target="emu-sm_90a", emulated=True, device="CPU")]).out
    assert (out.count("On 2 problems"), out.count("say nothing of a GPU")) == (2, 1)


@pytest.mark.parametrize(
    ("new", "code", "line"),
    [
        ([row(64, "a", 1.015)], 0, "Of 1 comparison: no change beyond the noise."),
        ([row(64, "a", 1.2, time_spread_ms=0.3)], 0, "Of 1 comparison: no change beyond the noise."),
        ([row(64, "a", 0.5)], 0, "faster op sm_90a (one problem) 1 0.5 -50.0% (dispatch)"),
        ([row(64, "a", 1.1)], 1, "slower op sm_90a (one problem) 1 1.1 +10.0% (dispatch)"),
        ([row(64, "b", 2.0, dispatched=True)], 1, "slower op sm_90a (one problem) 1 2 +100.0% (dispatch)"),
        ([row(64, "b", None, status="incorrect")], 1, "broken op sm_90a (one problem) 2 incorrect op_fp16_b"),
        ([REFUSED | {"problem": "n=64 prec=fp16"}], 1, "Of 1 comparison: 1 broken."),
    ],
    ids=["noise", "spread", "faster", "slower", "dispatch", "incorrect", "refused"],
)
def test_against_lists_changes_and_fails_on_a_regression(report, tmp_path, new, code, line):
    outcome = report(new, "--against", write(tmp_path / "old.csv", rows_of({64: TIMES[64]})))
    assert (outcome.code, line in lines(outcome.out)) == (code, True), outcome.out


def test_against_another_devices_profile_is_no_pass(report, tmp_path):
    code, _, err = report(
        rows_of(TIMES), "--against", write(tmp_path / "old.csv", rows_of(TIMES, device="GPU 2"))
    )
    assert (code, "share no problem on one device" in err) == (2, True)
