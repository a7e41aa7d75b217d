# scons config=configs/libraries/quickstart.yaml [target=T]... [only=EXPR] [out=DIR]
import sys

sys.path.insert(0, Dir("generator").abspath)

from kernelmill.build.scheduling.scons import library, request_from_command_line

Default(library(Environment(tools=[]), request_from_command_line()))
