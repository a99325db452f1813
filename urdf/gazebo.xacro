<?xml version="1.0"?>
<!-- The robot's drive and sensors in Gazebo. A sensor is rendered only while it is bridged. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="focal_length" value="160"/>  <!-- px: 90° across 320 -->

  <xacro:macro name="camera_sensor" params="name type topic tx:=0">
    <gazebo reference="${name}_link">
      <sensor name="${name}" type="${type}">
        <topic>${topic}</topic>
        <update_rate>5</update_rate>
        <gz_frame_id>${name}_optical_frame</gz_frame_id>
        <camera>
          <optical_frame_id>${name}_optical_frame</optical_frame_id>
          <horizontal_fov>${pi / 2}</horizontal_fov>
          <image><width>320</width><height>240</height></image>
          <clip><near>0.1</near><far>20</far></clip>
          <xacro:if value="${tx != 0}">
            <lens>
              <projection>
                <p_fx>${focal_length}</p_fx><p_fy>${focal_length}</p_fy>
                <p_cx>160</p_cx><p_cy>120</p_cy><tx>${tx}</tx><ty>0</ty>
              </projection>
            </lens>
          </xacro:if>
        </camera>
      </sensor>
    </gazebo>
  </xacro:macro>

  <xacro:camera_sensor name="rgbd" type="rgbd_camera" topic="rgbd"/>
  <xacro:camera_sensor name="left" type="camera" topic="left/image"/>
  <xacro:camera_sensor name="right" type="camera" topic="right/image"
    tx="${-focal_length * baseline}"/>

  <gazebo reference="lidar_link">
    <sensor name="lidar" type="gpu_lidar">
      <topic>lidar</topic>
      <update_rate>10</update_rate>
      <gz_frame_id>lidar_link</gz_frame_id>
      <lidar>
        <scan>
          <horizontal>
            <samples>512</samples><min_angle>${-pi}</min_angle><max_angle>${pi}</max_angle>
          </horizontal>
          <vertical>
            <samples>64</samples><min_angle>${-pi / 4}</min_angle><max_angle>${pi / 4}</max_angle>
          </vertical>
        </scan>
        <range><min>0.2</min><max>20</max></range>
      </lidar>
    </sensor>
  </gazebo>

  <gazebo reference="scanner_link">
    <sensor name="scanner" type="gpu_lidar">
      <topic>scan</topic>
      <update_rate>10</update_rate>
      <gz_frame_id>scanner_link</gz_frame_id>
      <lidar>
        <scan>
          <horizontal>
            <samples>720</samples><min_angle>${-pi}</min_angle><max_angle>${pi}</max_angle>
          </horizontal>
        </scan>
        <range><min>${body_radius + 0.02}</min><max>12</max></range>
        <noise><type>gaussian</type><mean>0</mean><stddev>0.01</stddev></noise>
      </lidar>
    </sensor>
  </gazebo>

  <gazebo reference="front_caster"><mu1>0</mu1><mu2>0</mu2></gazebo>
  <gazebo reference="rear_caster"><mu1>0</mu1><mu2>0</mu2></gazebo>

  <gazebo>
    <plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
      <left_joint>left_wheel_joint</left_joint>
      <right_joint>right_wheel_joint</right_joint>
      <wheel_separation>${track}</wheel_separation>
      <wheel_radius>${wheel_radius}</wheel_radius>
      <max_linear_acceleration>1.5</max_linear_acceleration>
      <min_linear_acceleration>-1.5</min_linear_acceleration>
      <topic>cmd_vel</topic>
      <odom_topic>odom</odom_topic>
      <tf_topic>tf</tf_topic>
      <frame_id>odom</frame_id>
      <child_frame_id>base_footprint</child_frame_id>
      <odom_publish_frequency>20</odom_publish_frequency>
    </plugin>
    <plugin filename="gz-sim-joint-state-publisher-system"
      name="gz::sim::systems::JointStatePublisher">
      <topic>joint_states</topic>
    </plugin>
    <plugin filename="gz-sim-odometry-publisher-system" name="gz::sim::systems::OdometryPublisher">
      <odom_topic>true_pose</odom_topic>
      <odom_frame>world</odom_frame>
      <odom_publish_frequency>20</odom_publish_frequency>
    </plugin>
  </gazebo>
</robot>
