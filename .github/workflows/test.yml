name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # PyTorch's own index has the build without CUDA.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
  ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
  GZ_IP: 127.0.0.1

jobs:
  wheels:
    name: make test
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make test

  ros:
    name: Complete ROS 2 (${{ matrix.distro }})
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          # Humble pairs with Gazebo Fortress, and our world needs Harmonic.
          - {distro: humble, gazebo: "", tests: -k 'not gazebo'}
          - {distro: jazzy, gazebo: ros-jazzy-ros-gz, tests: ""}
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size 1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the dependencies, Nav2 and Gazebo
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths . --ignore-src -y
          apt-get install -y libegl1 libgl1-mesa-dri ${{ matrix.gazebo }} \
            "ros-$ROS_DISTRO-"{cv-bridge,navigation2,robot-state-publisher,xacro,launch-testing-ros}
      - name: Run the ROS tests, and fail for any that lacks a ROS package
        run: |
          # shellcheck disable=SC1090
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          make test-ros DATA=0 ARGS="${{ matrix.tests }}"

  image:
    name: Dockerfile (${{ matrix.distro }})
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    steps:
      - uses: actions/checkout@v4
      - run: docker build --build-arg ROS_DISTRO=${{ matrix.distro }} -t pathlift .
      - run: docker run --rm pathlift ros2 launch pathlift_ros robot.launch.py --show-args
      - run: docker run --rm --user 1234 pathlift ros2 launch pathlift_ros teach.launch.py --show-args
      - run: docker run --rm pathlift python3 -c 'import pathlift_core.routes, pathlift_ros.main'
