"""Compiles rendered instances and links the library. `kernelmill.build.driver.build` is the way in."""
