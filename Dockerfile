# Step 1 of docs/first-drive.md, on the official ROS image.
#   docker build -t pathlift .
#   docker run --rm -it --network host --ipc host --user "$(id -u):$(id -g)" -v ~/maps:/maps pathlift
# Give it the user who runs the drivers: Fast DDS's shared memory carries nothing between users.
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

COPY tools/numpy_pin.py tools/robot-requirements.txt src/pathlift_ros/tools/
RUN python3 -m venv --system-site-packages venv \
    && touch venv/COLCON_IGNORE \
    && venv/bin/pip install --no-cache-dir "$(python3 src/pathlift_ros/tools/numpy_pin.py)" \
        -r src/pathlift_ros/tools/robot-requirements.txt

COPY . src/pathlift_ros
# hadolint ignore=SC1090,SC1091
RUN source "/opt/ros/$ROS_DISTRO/setup.bash" \
    && source venv/bin/activate \
    && python -m colcon build \
    && rm -rf build log \
    && install -d -m 1777 /home/robot

# Ubuntu's first user, as on most robots. Any other can write logs and incidents in this home too.
USER 1000:1000
ENV HOME=/home/robot
ENTRYPOINT ["/bin/bash", "-c", "source /workspace/install/setup.bash && exec \"$@\"", "--"]
CMD ["bash"]
