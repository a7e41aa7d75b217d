# scons config=configs/libraries/quickstart.yaml [target=T]... [only=EXPR]... [out=DIR]
import sys

sys.path.insert(0, Dir("generator").abspath)

from kernelmill.build_systems.scons import library_from_command_line

Default(library_from_command_line(Environment(tools=[])))
