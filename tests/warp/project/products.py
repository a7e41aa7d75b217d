from kernelmill.library import Binding


def bind(call, a, b, c):
    views = {name: call.input(name, array) for name, array in (("a", a), ("b", b), ("c", c))}
    return Binding({"count": len(c), **views}, c)
