# Step 1 of docs/first-drive.md, on the official ROS image.
#   docker build -t pathlift .
#   docker run --rm -it --network host --ipc host -v ~/maps:/maps pathlift
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base

SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /workspace

# The manifest comes first, so that a change to the code installs nothing again.
COPY package.xml src/pathlift_ros/
RUN apt-get update \
    && rosdep update --rosdistro "$ROS_DISTRO" \
    && rosdep install --from-paths src --ignore-src -y \
    && rm -rf /var/lib/apt/lists/*

# hadolint ignore=DL3013
RUN python3 -m venv --system-site-packages venv \
    && touch venv/COLCON_IGNORE \
    && if [ "$ROS_DISTRO" = humble ]; then below=1.25; else below=2; fi \
    && venv/bin/pip install --no-cache-dir "numpy>=1.22,<$below" 'pydantic>=2.5' \
        backports.zstd onnxruntime rosbags safetensors threadpoolctl

COPY . src/pathlift_ros
# hadolint ignore=SC1090,SC1091
RUN source "/opt/ros/$ROS_DISTRO/setup.bash" \
    && source venv/bin/activate \
    && python -m colcon build \
    && rm -rf build log

ENTRYPOINT ["/bin/bash", "-c", "source /workspace/install/setup.bash && exec \"$@\"", "--"]
CMD ["bash"]
