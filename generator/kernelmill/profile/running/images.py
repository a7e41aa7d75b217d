"""An input on its way to the device. One that repeats itself travels as a single period."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from kernelmill.blueprint.model import Target
from kernelmill.library.device import DeviceArray, DeviceMemory
from kernelmill.library.memory import ALIGNMENT, NumpyMemory
from kernelmill.profile.maker import PERIOD, span_of


class Image(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    element: str
    skew: int  # bytes past an aligned address
    span: int
    period: bytes  # empty for an output


def image_of(array: NDArray[Any], target: Target, with_contents: bool) -> Image:
    view, span = NumpyMemory(target).view("an input", array), span_of(array)
    step = PERIOD * array.itemsize
    period = span[:step].tobytes() if with_contents else b""
    if period and not all(period.startswith(span[i : i + step].data) for i in range(step, len(span), step)):
        period = span.tobytes()
    return Image(view.shape, view.strides, view.element, view.pointer % ALIGNMENT, len(span), period)


def upload(image: Image, memory: DeviceMemory) -> DeviceArray:
    start = memory.empty((image.skew + image.span,), (1,), "uint8", zeroed=False).pointer + image.skew
    array = DeviceArray(memory, start, image.shape, image.strides, image.element)
    fill_from(image, array)
    return array


def fill_from(image: Image, array: DeviceArray) -> None:
    if done := len(image.period):
        array.memory.copy(array.pointer, image.period, done)
    while 0 < done < image.span:
        array.memory.copy(array.pointer + done, array.pointer, min(done, image.span - done))
        done *= 2
