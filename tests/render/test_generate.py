import shutil

from click.testing import CliRunner
from toy.calls import SCALE_LIBRARY

from kernelmill.cli.main import main


def kernelmill(*arguments, status=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments])
    assert result.exit_code == status, result.output
    return result.stdout


def generate(out, *options, config=SCALE_LIBRARY):
    kernelmill("generate", config, "--target", "gfx942", "--out", out, *options)
    return {path.name: path for path in (out / "instances").iterdir()}


def test_it_writes_what_list_names_and_a_second_run_rewrites_nothing(tmp_path):
    first = {name: path.stat().st_ctime_ns for name, path in generate(tmp_path).items()}
    assert sorted(first) == sorted(
        f"{n}.hip" for n in kernelmill("list", SCALE_LIBRARY, "--target", "gfx942").split()
    )
    assert {name: path.stat().st_ctime_ns for name, path in generate(tmp_path).items()} == first


def test_a_changed_file_is_put_right(tmp_path):
    files = list(generate(tmp_path).values())[:2]
    texts = [path.read_text() for path in files]
    files[0].write_text(texts[0] + "\n")
    files[1].write_text(texts[1][:-1])
    generate(tmp_path)
    assert [path.read_text() for path in files] == texts


def test_a_narrower_run_removes_old_instances_and_keeps_a_users_files(tmp_path):
    folder = generate(tmp_path)["scale_fp32_r16_b64.hip"].parent
    shutil.copy(folder / "scale_fp32_r16_b64.hip", folder / "my_copy.hip")
    (folder / "notes.txt").write_text("mine")
    (folder / "100%s é.hip").write_bytes(b"\xff")
    (folder / "folder.hip").mkdir()
    left = generate(tmp_path, "--only", "kernel == 'scale_stage'")
    assert sorted(left) == ["100%s é.hip", "folder.hip", "my_copy.hip", "notes.txt", "scale_stage.hip"]


def test_every_only_holds():
    def listed(*conditions):
        options = [word for condition in conditions for word in ("--only", condition)]
        return set(kernelmill("list", "quickstart", "--target", "gfx942", *options).split())

    first, second = "operator == 'gemm' or operator == 'contraction'", "dtype == 'fp16'"
    assert listed(first, second) == listed(first) & listed(second) != listed(second)


def test_wrong_input_writes_nothing(tmp_path):
    kernelmill("generate", SCALE_LIBRARY, "--only", "blok == 64", "--out", tmp_path / "out", status=2)
    assert not (tmp_path / "out").exists()


def test_roles_and_warp_gemms_follow_the_traits_that_they_name(tmp_path):
    only = "hdim == 64 and mode == 'batch' and bias == 'none' and not mask and dropout == 'none'"
    texts = {
        name: path.read_text() for name, path in generate(tmp_path, "--only", only, config="full").items()
    }
    seen = set()
    for name, text in texts.items():
        if "using qy" in text:
            seen.add(quant := "int8" if "_int8_" in name else "fp8")
            assert f"using qy = km::{quant};" in text
        if "WarpGemm" in text and name.startswith("fmha"):
            seen.add(dtype := "bf16" if "_bf16_" in name else "fp16")
            assert text.count(f"<km::{dtype}, km::{dtype}>") == text.count("WarpGemm")
    assert seen == {"int8", "fp8", "fp16", "bf16"}
