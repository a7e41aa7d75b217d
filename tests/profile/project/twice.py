from kernelmill.library import Binding
from kernelmill.profile import Check, Option, Work, integer, number

OPTIONS = (
    Option("m", integer(), 4, "rows", ("rows",)),
    Option("n", integer(1), 50, "columns"),
    Option("gain", number(), 1.0, "multiplies the input"),
)


def bind(call, x):
    x = call.input("x", x, (None, None), "fp32")
    y = call.output("y", None, x.shape, "fp32")
    return Binding({"m": x.shape[0], "n": x.shape[1], "x": x, "y": y}, y.array)


def inputs(problem, make):
    x = make.random((problem["m"], problem["n"]), "fp32")
    if not make.blank:
        x *= problem["gain"]
    return {"x": x}


def checks(inputs, outputs, sample):
    rows = sample.rows(len(inputs["x"]))
    yield Check("y", (rows,), 2 * inputs["x"][rows].astype(float), 0)


def work(problem):
    return Work(problem["m"] * problem["n"], 8 * problem["m"] * problem["n"])


def from_trace(arguments, facts):
    return {"m": arguments["m"], "n": arguments["n"]}


def from_traits(traits, facts):
    return {"n": facts["n"]}
