"""A config's settings for the build, its paths, and what a built folder keeps of it."""

import gzip
import json
import pickle

import pytest
from space.samples import space_of, stored, write

from kernelmill.errors import InputError
from kernelmill.space.config.load import load_config
from kernelmill.space.snapshot import load_snapshot, snapshot_files


@pytest.mark.parametrize("version", ["2", "2.10", "2.3.1"])
def test_a_library_version_keeps_its_digits(tmp_path, version):
    assert load_config(write(tmp_path, top=f"library_version: {version}")).library_version == version


@pytest.mark.parametrize("version", ["v2", "1.2.3.4", "true", "-1", "1e3"])
def test_a_wrong_library_version_is_refused(tmp_path, version):
    with pytest.raises(InputError, match=r"mine.yaml:6: library_version should be one to three numbers"):
        load_config(write(tmp_path, top=f"library_version: {version}"))


def test_a_plain_list_of_flags_is_for_instances(tmp_path):
    flags = load_config(write(tmp_path, top="flags: [-DX]")).flags
    assert {kind for kind in flags if flags[kind]} == {"amd", "nvidia", "emulator"}
    assert load_config(write(tmp_path, top="flags: {link: [-s]}")).flags["link"] == ("-s",)


def test_a_path_reads_the_environment_and_notes_what_it_went_through(tmp_path, monkeypatch):
    config = write(tmp_path)
    (tmp_path / "rows.yaml").write_text(
        (tmp_path / "rows.yaml").read_text() + "include_dirs: ['${KM_ROOT}/x']\n"
    )
    monkeypatch.delenv("KM_ROOT", raising=False)
    with pytest.raises(InputError, match=r"rows.yaml:33: .*needs the environment variable KM_ROOT"):
        load_config(config)
    (tmp_path / "real/x").mkdir(parents=True)
    (tmp_path / "link").symlink_to("real")
    monkeypatch.setenv("KM_ROOT", str(tmp_path / "link"))
    loaded = load_config(config)
    assert loaded.operators["rows"].blueprint.include_dirs == (tmp_path / "real/x",)
    assert (loaded.variables, loaded.links) == (("KM_ROOT",), (tmp_path / "link/x",))


def test_a_table_of_another_target_is_not_parsed(tmp_path):
    (tmp_path / "table.yaml").write_text("version: 1\ntarget: sm_90a\nkernels: [")
    config = write(tmp_path, top="tuning: table.yaml")
    assert space_of(config).instances()
    with pytest.raises(InputError, match="not valid YAML"):
        space_of(config, "sm_90a")


def test_an_empty_list_of_instances_asks_for_host_code_alone(tmp_path):
    assert space_of(write(tmp_path, "instances: []")).instances() == {}


def test_a_built_folder_is_the_same_wherever_its_project_lay(tmp_path):
    for name in ("one", "other"):
        (tmp_path / name).mkdir()
    one, other = (snapshot_files(space_of(write(tmp_path / name))) for name in ("one", "other"))
    assert one == other


def test_a_folder_of_another_version_gets_the_command_that_rebuilds_it(tmp_path):
    (tmp_path / "share/kernelmill").mkdir(parents=True)
    objects = [["LibraryConfig", {"path": ["path", "<kernelmill>/configs/libraries/full.yaml"]}]]
    old = {"version": 1, "targets": ["gfx942"], "only": "hdim == 64", "objects": objects}
    (tmp_path / "share/kernelmill/library.json").write_text(json.dumps(old))
    with pytest.raises(
        InputError, match=f"kernelmill build full --target gfx942 --only 'hdim == 64' --out {tmp_path}"
    ):
        load_snapshot(tmp_path)


def test_a_stored_config_can_call_nothing_but_the_models(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    stored(space_of(write(tmp_path)), tmp_path)
    (tmp_path / "share/kernelmill/config.pickle.gz").write_bytes(gzip.compress(pickle.dumps(MakesAFile())))
    with pytest.raises(InputError, match="damaged; build it again"):
        load_snapshot(tmp_path)
    assert not (tmp_path / "made").exists()
