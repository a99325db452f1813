"""Builds the compiled kernels. The rest of the package is described in pyproject.toml."""

from glob import glob

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup

ParallelCompile(max=4).install()
kernels = Pybind11Extension(
    "pathlift_kernels",
    sorted(glob("kernels/*.cpp")),
    depends=glob("kernels/*.hpp"),
    cxx_std=17,
    # As in kernels.cmake. They let loops be vectorised; -ffast-math would lose NaN.
    extra_compile_args=["-O3", "-fno-math-errno", "-fno-trapping-math"],
)
setup(ext_modules=[kernels])
