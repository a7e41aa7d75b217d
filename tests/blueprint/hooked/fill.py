from kernelmill.library import Binding


def bind(call, out, order="up", weights=None, shifts=None):
    arguments = {"out": call.output("out", out, (64,), "fp32"), "order": order}
    if weights is not None:
        arguments |= {"weights": call.input("weights", weights), "shifts": shifts}
    return Binding(arguments, out)
