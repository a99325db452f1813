"""Point the ROS wheels' CMake files, which name their build machine's paths, at this venv."""

import re
import sys
import sysconfig
from pathlib import Path

import numpy


def main() -> None:
    site_packages = Path(sysconfig.get_path("purelib"))
    replacements = {
        r'/opt/python/[^";]*/numpy/_?core/include': numpy.get_include(),
        r'/opt/python/[^";]*/include/python[\d.]+': sysconfig.get_path("include"),
        r"/usr/lib64/libtinyxml2\.so": next(site_packages.glob("ros_fastrtps.libs/libtinyxml2*")),
    }
    for path in Path(sys.prefix).glob("share/*/cmake/*.cmake"):
        text = original = path.read_text(encoding="utf-8")
        for pattern, local in replacements.items():
            text = re.sub(pattern, str(local), text)
        if text != original:
            path.unlink()  # An installer may have hard-linked it to its cache.
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
