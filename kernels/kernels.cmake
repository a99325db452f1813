# The compiled kernels, for colcon. setup.py builds the same for pip.
find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module)

# A pybind11 in this Python comes before the system's, as only 2.12 and later know NumPy 2.
execute_process(
  COMMAND ${Python3_EXECUTABLE} -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET
)
find_package(pybind11 CONFIG REQUIRED HINTS ${pybind11_hint})

file(GLOB kernel_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
pybind11_add_module(pathlift_kernels NO_EXTRAS ${kernel_sources})
target_compile_features(pathlift_kernels PRIVATE cxx_std_17)
# colcon sets no build type. These let loops be vectorised; -ffast-math would lose NaN.
target_compile_options(pathlift_kernels PRIVATE -O3 -fno-math-errno -fno-trapping-math)
set_target_properties(pathlift_kernels PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
install(TARGETS pathlift_kernels DESTINATION ${python_dir})
