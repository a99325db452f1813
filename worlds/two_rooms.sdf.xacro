<?xml version="1.0"?>
<!-- Two rooms and a charger. gazebo.launch.py writes robot.urdf and the pictures into `folder`. -->
<sdf version="1.9" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="folder" default="."/>
  <xacro:arg name="obstacles" default="true"/>
  <xacro:arg name="real_time_factor" default="1"/>

  <xacro:macro name="block" params="name x y size_x size_y height z:=0 picture:='' colour:='1 1 1'">
    <model name="${name}">
      <static>true</static>
      <pose>${x} ${y} ${z + height / 2} 0 0 0</pose>
      <link name="link">
        <collision name="collision">
          <geometry><box><size>${size_x} ${size_y} ${height}</size></box></geometry>
        </collision>
        <visual name="visual">
          <geometry><box><size>${size_x} ${size_y} ${height}</size></box></geometry>
          <material>
            <ambient>${colour}</ambient>
            <diffuse>${colour}</diffuse>
            <xacro:if value="${picture != ''}">
              <pbr><metal>
                <albedo_map>$(arg folder)/${picture}.png</albedo_map>
                <metalness>0</metalness>
              </metal></pbr>
            </xacro:if>
          </material>
        </visual>
      </link>
    </model>
  </xacro:macro>

  <xacro:macro name="wall" params="number x y size_x:=0.1 size_y:=0.1">
    <xacro:block name="wall_${number}" x="${x}" y="${y}" size_x="${size_x}" size_y="${size_y}"
      height="2.5" picture="${number}"/>
  </xacro:macro>

  <world name="two_rooms">
    <physics name="physics" type="dart">
      <max_step_size>0.01</max_step_size>
      <real_time_factor>$(arg real_time_factor)</real_time_factor>
    </physics>
    <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
    <plugin filename="gz-sim-user-commands-system" name="gz::sim::systems::UserCommands"/>
    <plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>
    <plugin filename="gz-sim-sensors-system" name="gz::sim::systems::Sensors">
      <render_engine>ogre2</render_engine>
    </plugin>
    <scene><ambient>0.9 0.9 0.9</ambient><shadows>false</shadows></scene>
    <light name="sun" type="directional">
      <direction>0.4 0.3 -0.8</direction>
      <diffuse>0.7 0.7 0.7</diffuse>
      <cast_shadows>false</cast_shadows>
    </light>

    <xacro:block name="floor" x="4" y="0" z="-0.1" size_x="10" size_y="5" height="0.1"
      picture="0" colour="0.6 0.55 0.5"/>
    <xacro:wall number="1" x="-1" y="0" size_y="5"/>
    <xacro:wall number="2" x="9" y="0" size_y="5"/>
    <xacro:wall number="3" x="1.5" y="2.5" size_x="5"/>
    <xacro:wall number="4" x="6.5" y="2.5" size_x="5"/>
    <xacro:wall number="5" x="1.5" y="-2.5" size_x="5"/>
    <xacro:wall number="6" x="6.5" y="-2.5" size_x="5"/>
    <xacro:wall number="7" x="4" y="-1.35" size_y="2.3"/>
    <xacro:wall number="8" x="4" y="1.9" size_y="1.2"/>
    <xacro:block name="charger" x="-0.85" y="1.5" size_x="0.2" size_y="0.3" height="0.35"
      colour="0.1 0.5 0.2"/>

    <xacro:if value="$(arg obstacles)">
      <xacro:block name="obstacle_1" x="1.9" y="0.15" size_x="0.4" size_y="0.4" height="0.5"
        colour="1 0.45 0.1"/>
      <xacro:block name="obstacle_2" x="5.7" y="0.3" size_x="0.4" size_y="0.4" height="0.25"
        colour="1 0.45 0.1"/>
    </xacro:if>

    <include><uri>$(arg folder)/robot.urdf</uri><pose>0 0 0.01 0 0 0</pose></include>
  </world>
</sdf>
