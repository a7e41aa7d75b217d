"""Whatever words a blueprint uses, its C and C++ compile and its text stays text."""

import struct

import pytest
from runtime.tools import STRICT, run
from toy.calls import NO_INSTANCE, SUCCESS, CLibrary

from kernelmill.errors import InputError

BLUEPRINT = r"""
version: 1
operator: awkward
summary: "Ends a comment */ #error, opens one /* and\nbreaks a line ??/"
host: [awkward.cpp]
include_dirs: [.]
arguments:
  style: {trait: style, doc: "{{ 1 / 0 }} \\"}
  step: {trait: step}
  lengths: {type: int64, count: 3}
traits:
  style: [auto, 2d, style, linux]
  step: [-1, 8]
calls:
  odd:
    require: style != 'linux' or step == 8
    because: "a \"quote\", a \\, 100%s, ??/ and é"
kernels:
  awkward:
    header: awkward.h
    type: Awkward
    traits: [style, step]
    choices:
      tile:
        values: {1x2: {m: 1, n: 2, int: fp32}}
"""
HOST = """#include "awkward_host.h"
namespace km::host::awkward {
Status describe(const Args&, const Device&, Call&) { return Status::ok(); }
size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }
Status launch(const Args& args, const Device&, const Plan& plan, Launcher&) {
  const bool right = plan.awkward->style == Style::_2d && plan.awkward->step == -1 &&
      plan.awkward->tile.n == 2 && plan.awkward->tile.value == Tile::_1x2 && args.lengths[2] == 3;
  return right ? Status::ok() : Status::invalid("the plan has other values");
}
}
"""
KERNEL = """#include "kernelmill/core/kernel.h"
template <class Config>
struct Awkward {
  using Style = typename Config::style;
  static_assert(Style::auto_ + Style::_2d + Style::style_ + Style::linux_ == 1);
  struct Params { typename Config::tile::int_ unused; };
  struct Shared {};
  static constexpr int kThreads = 64, kBlocksPerCu = 1;
  KM_DEVICE static void run(const Params&, Shared&) {}
};
"""


def write_project(folder, blueprint):
    library = "version: 1\noperators:\n  awkward: {blueprint: awkward.yaml}\n"
    files = {"awkward.yaml": blueprint, "awkward.cpp": HOST, "awkward.h": KERNEL, "library.yaml": library}
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "library.yaml"


def test_keywords_digits_and_punctuation(build_library, tmp_path):
    folder = build_library(write_project(tmp_path, BLUEPRINT))
    run("cc", "-std=c99", *STRICT, "-fsyntax-only", "-xc", folder / "include/kernelmill.h")
    library = CLibrary(folder)
    assert library("awkward", struct.pack("Nii3q", 40, 1, 0, 1, 2, 3), None) == SUCCESS, library.message
    assert library("awkward", struct.pack("Nii3q", 40, 3, 0, 1, 2, 3), None) == NO_INSTANCE
    assert library.message.endswith('a "quote", a \\, 100%s, ??/ and é')


def test_more_facts_than_the_runtime_holds_are_refused(build_library, tmp_path):
    facts = "facts:\n" + "".join(f"  fact{number}: {{min: 0}}\n" for number in range(33))
    with pytest.raises(InputError, match=r"awkward\.yaml: awkward has 33 facts, and the limit is 32"):
        build_library(write_project(tmp_path, BLUEPRINT + facts))
