from kernelmill.library import Binding
from kernelmill.profile import Check, Option, integer

OPTIONS = (Option("n", integer(1), 16, "elements"),)


def bind(call, x):
    x = call.input("x", x, (None,), "fp32")
    y = call.output("y", None, x.shape, "fp32")
    return Binding({"n": x.shape[0], "x": x, "y": y}, y.array)


def inputs(problem, make):
    return {"x": make.random((problem["n"],), "fp32")}


def checks(inputs, outputs, sample):
    places = sample.rows(len(inputs["x"]))
    yield Check("y", (places,), -inputs["x"][places], 0)
