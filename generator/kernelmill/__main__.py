"""`python -m kernelmill`."""

from kernelmill.cli.main import main

main(prog_name="kernelmill")
