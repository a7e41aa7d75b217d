"""From options and files to problems."""

import pytest
from click.testing import CliRunner

from kernelmill.cli.main import main
from kernelmill.errors import InputError
from kernelmill.profile.describe import open_problems


@pytest.fixture
def read(twice, tmp_path):
    problems = open_problems(twice, "twice", None)

    def read(*words, name="shapes.csv", content=None):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        found, _ = problems.read(words, [] if content is None else [tmp_path / name])
        return [tuple(problem.values()) for problem in found]

    return read


@pytest.mark.parametrize(
    ("words", "ms"),
    [
        ("--m=1024:2048:256", [1024, 1280, 1536, 1792, 2048]),
        ("--m=2:20:x3,1,2", [2, 6, 18, 1]),
        ("--rows 5,6", [5, 6]),
        ("-m=1 -m=2", [2]),
        ("--m=1,2 --n=3,4", [1, 1, 2, 2]),
    ],
)
def test_double_dash_options_sweep(read, words, ms):
    assert [problem[0] for problem in read(*words.split())] == ms


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-m=1,2", "'1,2' is not a whole number"),
        ("-m=1:4", "not a whole number"),
        ("-m=-1", "below 0"),
        ("-gain=nan", "not a finite number"),
        ("-m", "needs a value"),
        ("m=3", "is no option"),
        ("--m=4:1", "must rise"),
        ("--m=1:4:0", "must rise"),
        ("--m=0:4:x2", "must rise"),
        ("--m=1:999999999999", "at most 100,000"),
        ("--m=1:9999 --n=1:9999", "the most is 100,000"),
        ("--repeat=1,2", "takes one value"),
    ],
)
def test_wrong_options_are_refused(read, words, message):
    with pytest.raises(InputError, match=message):
        read(*words.split())


@pytest.mark.parametrize(
    "content",
    [
        "m,n,gain\n1,2,0.5\n3,,\n",
        "\ufeffM, N, Gain\r\n1, 2, 0.5\r\n\r\n,,\r\n3\r\n",
        "Shapes of our model;;\n\nname;rows;n;gain\nfirst;1;2;0,5\nsecond;3.0;;\n",
        "# a remark\n-m\t-n\t-gain\n1\t2\t.5\n3\t\t\n1\t2\t0.5",
        "name,m,n,gain\n#1 layer,1,2,0.5\n# the rest, by default\n#2 layer,3\n",
        "#,m,n,gain\n1,1,2,0.5\n2,3\n",
        "Rows,,\nm,n,gain\n1,2,0.5\n#7,8\n3\n",
        "name,m,n,gain\rgröße,1,2,0.5\r,3".encode("cp1252"),
        "```csv\nname,m,n,gain,Remarks\nfirst,1,2,0.5,x\nsecond,3\n```\n",
    ],
)
def test_a_csv_reads_however_it_was_saved(read, content):
    assert read(content=content) == [(1, 2, 0.5), (3, 50, 1.0)]


def test_a_spreadsheets_thousands_space_is_read(read):
    assert read(content="m;n\n4\u00a0096;2\n") == [(4096, 2, 1.0)]


def test_yaml_lists_sweep_and_the_command_line_wins(read):
    content = "version: 1\nproblems:\n  - {m: [1, 2], gain: 1e-5}\n  - {n: 7}\n"
    assert read("-n=9", name="shapes.yaml", content=content) == [(1, 9, 1e-5), (2, 9, 1e-5), (4, 9, 1.0)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "m,gian\n1,2\n", r"a.csv:1: .*did you mean gain"),
        ("a.csv", "m,rows\n1,2\n", "two columns give m"),
        ("a.csv", "m\n1\nx\n", r"a.csv:3: m: 'x' is not a whole number"),
        ("a.csv", "m;n\n1,024;2\n", "ambiguous"),
        ("a.csv", "m,n\n1,2,3\n", "more cells than the header"),
        ("a.csv", "name,m\na,1\nTotal,1\n", "a.csv:3: a row of totals"),
        ("a.csv", "name,m,n\n#1 layer,1,x\n", "a.csv:2: n: 'x'"),
        ("a.csv", 'name,m\n"a,1\nb,2\n', "a.csv:2: is not valid CSV"),
        ("a.csv", 'name,m\na,1\n"b,2', "a.csv:3: a quote is not closed"),
        pytest.param("a.csv", "m\n" + "1\n" * 100_001, "more than 100,000 problems", id="many"),
        pytest.param("a.csv", "m\n" + "\n" * 10**6, "more than 1,000,000 lines", id="long"),
        pytest.param("a.csv", "m\n" + "," * 2**22, "a line of more than 1 MB", id="wide"),
        pytest.param("a.csv", "m" + "," * 10**5 + "\n1" * 999, "more than 30,000,000 cells", id="sparse"),
        ("a.csv", "1,2\n", "no header row"),
        ("a.csv", "m,n\n", "has no problem"),
        ("a.csv", "m,n\n1,2\n".encode("utf-16"), "save it as CSV UTF-8"),
        ("a.yaml", "- {m: 1}\n- {m: x}\n", r"a.yaml:2: m: 'x'"),
        ("a.yaml", "- {m: [[1]]}\n", "a list of values"),
        ("a.yaml", "version: '1'\nproblems: []\n", "a.yaml:1: .*without quotes"),
        ("a.yaml", "version: 2\nproblems: []\n", "version: 1"),
    ],
)
def test_a_wrong_file_names_its_line_and_cause(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name=name, content=content)


def test_explain_names_each_problem_of_a_sweep(twice):
    text = CliRunner().invoke(main, ["explain", "twice", "--lib", str(twice), "--n=192,320"]).output
    assert [line for line in text.splitlines() if line.startswith("-")] == ["-n=192:", "-n=320:"]
