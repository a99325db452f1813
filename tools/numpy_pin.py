"""Print the NumPy to install beside a ROS 2 installation. Run it with the system's Python."""

import numpy

# ROS's messages, SciPy and OpenCV are built against the system's. Ubuntu 22.04's is too old for us,
# and its SciPy takes none from 1.25 on.
is_too_old = numpy.lib.NumpyVersion(numpy.__version__) < "1.22.0"
print("numpy>=1.22,<1.25" if is_too_old else f"numpy=={numpy.__version__}")
