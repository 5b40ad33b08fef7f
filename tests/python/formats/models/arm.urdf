<?xml version="1.0"?>
<!-- A synthetic arm with one of everything that URDF has. -->
<robot name="arm">
  <material name="blue"><color rgba="0.2 0.3 0.9 1"/></material>
  <link name="base">
    <inertial><mass value="4"/><inertia ixx="0.04" ixy="0" ixz="0" iyy="0.05" iyz="0" izz="0.06"/></inertial>
    <visual><geometry><box size="0.2 0.3 0.1"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.1" length="0.3"/></geometry></collision>
  </link>
  <link name="upper">
    <inertial>
      <origin xyz="0.1 0.02 0.15" rpy="0.3 -0.2 0.7"/>
      <mass value="2.75"/>
      <inertia ixx="0.03" ixy="0.002" ixz="-0.001" iyy="0.035" iyz="0.003" izz="0.02"/>
    </inertial>
    <collision><geometry><sphere radius="0.05"/></geometry></collision>
  </link>
  <link name="lower">
    <inertial><origin xyz="0 0 0.1"/><mass value="1.2"/><inertia ixx="0.01" ixy="0" ixz="0" iyy="0.01" iyz="0" izz="0.002"/></inertial>
  </link>
  <link name="palm"/>
  <link name="left">
    <inertial><mass value="0.1"/><inertia ixx="1e-4" ixy="0" ixz="0" iyy="1e-4" iyz="0" izz="1e-4"/></inertial>
  </link>
  <link name="right">
    <inertial><mass value="0.1"/><inertia ixx="1e-4" ixy="0" ixz="0" iyy="1e-4" iyz="0" izz="1e-4"/></inertial>
  </link>
  <joint name="shoulder" type="continuous">
    <parent link="base"/><child link="upper"/>
    <origin xyz="0 0 0.1" rpy="0.1 0.2 0.3"/><axis xyz="0 0.6 0.8"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper"/><child link="lower"/>
    <origin xyz="0 0 0.3"/><axis xyz="0 -1 0"/>
    <limit lower="-0.5" upper="2" effort="30" velocity="2"/>
    <dynamics damping="0.4" friction="0.1"/>
  </joint>
  <joint name="wrist" type="fixed">
    <parent link="lower"/><child link="palm"/><origin xyz="0 0 0.25" rpy="1.2 0 0"/>
  </joint>
  <joint name="grip" type="prismatic">
    <parent link="palm"/><child link="left"/><limit lower="0" upper="0.04" effort="5" velocity="1"/>
  </joint>
  <joint name="other_grip" type="prismatic">
    <parent link="palm"/><child link="right"/><limit lower="-0.04" upper="0" effort="5" velocity="1"/>
    <mimic joint="grip" multiplier="-1"/>
  </joint>
</robot>
