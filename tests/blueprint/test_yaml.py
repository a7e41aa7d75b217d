"""YAML as people write and save it."""

import pytest
from space.samples import BLUEPRINT

from kernelmill.blueprint.load import load_blueprint
from kernelmill.blueprint.yaml_file import MAX_BYTES, read_yaml
from kernelmill.errors import InputError


def read(folder, content):
    path = folder / "file.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_yaml(path)


def test_words_stay_words_and_numbers_numbers(tmp_path):
    data = read(tmp_path, "[no, on, off, yes, 1e-5, 064, 128x64, 1:30, TRUE, '64', 2024-01-02]").data
    assert data == ["no", "on", "off", "yes", 1e-5, 64, "128x64", "1:30", True, "64", "2024-01-02"]


def test_merged_keys_yield_to_own_ones_and_keep_their_lines(tmp_path):
    document = read(tmp_path, "a: &a\n  x: 1\n  y: 2\nb:\n  <<: *a\n  y: 3\n")
    assert document.data["b"] == {"x": 1, "y": 3}
    assert (document.at("b", "x").line, document.at("b", "y").line) == (2, 6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    assert (
        read(tmp_path, BLUEPRINT.replace("\n", "\r\n").encode(encoding)).data
        == read(tmp_path, BLUEPRINT).data
    )


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
BAD_YAML = {
    "a: 1\nb: 2\na: 3": r":3: key 'a' is given twice \(first on line 1\)",
    "a:\n\tb: 1": ":2: .*spaces, not tabs",
    "a:\u00a01\nb: 2": "line 1 has a no-break space",
    "a: [1,\nb: {": "not valid YAML",
    "a: !!python/object/apply:os.getcwd []": ":1: YAML tags",
    "a: &a [*a]": ":1: alias",
    "a: 1\n---\nb: 2": ":3: a second YAML document",
    "a: 1\nb: caf\xe9 au lait".encode("latin-1"): ":2: .*UTF-8",
    "```yaml\na: 1\n```": ":1: .*Markdown fence",
    ALIAS_BOMB: "once aliases are expanded",
    "[" * 40 + "]" * 40: "levels deep",
    "[" * 100_000: ":1: .*nest",
    "#" * (MAX_BYTES + 1): "larger than",
}


@pytest.mark.parametrize(("content", "message"), BAD_YAML.items(), ids=BAD_YAML.values())
def test_bad_yaml_names_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("version: 1", "version: 2", ":1: version 2 needs a newer"),
        ("version: 1", "version: '1'", ":1: .*without quotes"),
        ("version: 1\n", "", ":1: key 'version' is missing"),
        ("    rules:", "    rule:", ":24: unknown key 'rule'; did you mean 'rules'"),
        ("bias: [no, on]", "bias: [no, true]", ":13: the values of bias mix kinds"),
        ("bias: [no, on]", "bias: [no, on, no]", ":13: 'no' is listed twice"),
        ("bias: [no, on]", "bias: [1e-5]", ":13: .*should be an integer"),
        ("bias: [no, on]", "bias: []", ":13: .*must not be empty"),
        ("bias: [no, on]", "bias: 3", ":13: traits.bias should be a mapping, not 3"),
        ("mask, bias,", "mask, bais,", ":19: unknown trait 'bais'; did you mean 'bias'"),
        ("block % target", "blok % target", ":26: unknown name 'blok'; did you mean 'block'"),
        ("target.wave_size", "target.wave", ":26: target has no field 'wave'; did you mean 'wave_size'"),
        ("dtype == 'fp16'", "dtype == 'fp61'", ":29: dtype has no value 'fp61'; did you mean 'fp16'"),
        ("dtype == 'fp16'", "dtype == fp16", ":29: .*written in quotes"),
        ("dtype == 'fp16'", "n > 3", ":29: n is a fact"),
        ("tile: small,", "tile: smal,", ":32: tile has no value 'smal'; did you mean 'small'"),
        ("tile: small, ", "", ":32: this default gives no value for 'tile'"),
        ("{x: bf16, acc: fp32}", "{x: bf16}", ":10: field 'acc' is missing"),
        ("{x: bf16,", "{x: bfl6,", ":10: unknown element type 'bfl6'; did you mean 'bf16'"),
        ("fits: [d]", "fits: [dd]", ":11: unknown fact 'dd'"),
        ("label: pn", "label: p-n", ":14: label 'p-n'"),
        ("type: Rows", "type: Rows>; int x", ":18: .*C\\+\\+ class template"),
        ("rows.h", 'rows.h" x', ":17: .*a path to include"),
        ("{trait: dtype}", "{trait: dtype, input: 2}", ":4: an argument takes exactly one"),
        ("{trait: dtype}", "{type: flaot}", ":4: .*did you mean 'float'"),
    ],
)
def test_a_wrong_blueprint_gets_line_cause_and_suggestion(tmp_path, right, wrong, message):
    assert right in BLUEPRINT
    (tmp_path / "rows.yaml").write_text(BLUEPRINT.replace(right, wrong))
    with pytest.raises(InputError, match="rows.yaml" + message):
        load_blueprint(tmp_path / "rows.yaml")
