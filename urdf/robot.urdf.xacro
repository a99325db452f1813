<?xml version="1.0"?>
<!-- A differential-drive robot that fits config/robot.yaml, with every kind of sensor. -->
<robot name="pathlift" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="body_radius" value="0.25"/>
  <xacro:property name="body_height" value="0.25"/>
  <xacro:property name="wheel_radius" value="0.08"/>
  <xacro:property name="track" value="0.42"/>
  <xacro:property name="baseline" value="0.12"/>

  <material name="blue"><color rgba="0.2 0.4 0.8 1"/></material>
  <material name="dark"><color rgba="0.1 0.1 0.1 1"/></material>

  <!-- With the inertia of a ball of that radius. -->
  <xacro:macro name="solid" params="name mass radius material xyz:='0 0 0' *shape">
    <xacro:property name="moment" value="${0.4 * mass * radius**2}"/>
    <link name="${name}">
      <inertial>
        <mass value="${mass}"/>
        <inertia ixx="${moment}" iyy="${moment}" izz="${moment}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <visual>
        <origin xyz="${xyz}"/>
        <geometry><xacro:insert_block name="shape"/></geometry>
        <material name="${material}"/>
      </visual>
      <collision>
        <origin xyz="${xyz}"/>
        <geometry><xacro:insert_block name="shape"/></geometry>
      </collision>
    </link>
  </xacro:macro>

  <xacro:macro name="fix" params="child parent xyz:='0 0 0' rpy:='0 0 0'">
    <joint name="${child}_joint" type="fixed">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}" rpy="${rpy}"/>
    </joint>
  </xacro:macro>

  <!-- A ball touches the floor at one point, so the track is exact and so is the odometry. -->
  <xacro:macro name="wheel" params="name side">
    <xacro:solid name="${name}" mass="1" radius="${wheel_radius}" material="dark">
      <sphere radius="${wheel_radius}"/>
    </xacro:solid>
    <joint name="${name}_joint" type="continuous">
      <parent link="base_link"/>
      <child link="${name}"/>
      <origin xyz="0 ${side * track / 2} 0"/>
      <axis xyz="0 1 0"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="caster" params="name x">
    <xacro:solid name="${name}" mass="0.1" radius="0.03" material="dark">
      <sphere radius="0.03"/>
    </xacro:solid>
    <xacro:fix child="${name}" parent="base_link" xyz="${x} 0 ${0.0305 - wheel_radius}"/>
  </xacro:macro>

  <!-- Gazebo looks along the link's x axis; images are stamped with the optical frame. -->
  <xacro:macro name="camera" params="name y">
    <link name="${name}_link"/>
    <xacro:fix child="${name}_link" parent="base_link" xyz="0.18 ${y} 0.32" rpy="0 0.1 0"/>
    <link name="${name}_optical_frame"/>
    <xacro:fix child="${name}_optical_frame" parent="${name}_link" rpy="${-pi/2} 0 ${-pi/2}"/>
  </xacro:macro>

  <link name="base_footprint"/>
  <xacro:solid name="base_link" mass="10" radius="${body_radius}" material="blue" xyz="0 0 0.075">
    <cylinder radius="${body_radius}" length="${body_height}"/>
  </xacro:solid>
  <xacro:fix child="base_link" parent="base_footprint" xyz="0 0 ${wheel_radius}"/>
  <xacro:wheel name="left_wheel" side="1"/>
  <xacro:wheel name="right_wheel" side="-1"/>
  <xacro:caster name="front_caster" x="0.2"/>
  <xacro:caster name="rear_caster" x="-0.2"/>
  <xacro:camera name="rgbd" y="0"/>
  <xacro:camera name="left" y="${baseline / 2}"/>
  <xacro:camera name="right" y="${-baseline / 2}"/>
  <link name="lidar_link"/>
  <xacro:fix child="lidar_link" parent="base_link" xyz="0 0 0.42"/>
  <link name="scanner_link"/>
  <xacro:fix child="scanner_link" parent="base_link" xyz="0 0 0.1"/>

  <xacro:include filename="gazebo.xacro"/>
</robot>
