<!-- A synthetic mechanism with one of everything that is read from MJCF. -->
<mujoco model="crane">
  <compiler eulerseq="zYx"/>
  <option gravity="0 0.5 -9"/>
  <default>
    <joint armature="0.01" damping="0.3"/>
    <geom size="0.03 0.08 0.05" density="800" contype="1" conaffinity="0"/>
    <motor ctrlrange="-1 2"/>
    <default class="limb">
      <joint axis="0 1 0" range="-60 100"/>
      <geom type="capsule" euler="10 20 30"/>
      <default class="stiff"><joint stiffness="4" springref="15"/></default>
    </default>
  </default>
  <asset>
    <mesh name="wedge" vertex="0 0 0  1 0 0  0 2 0  0 0 1  1 0 1" scale="0.125 0.125 -0.25"/>
    <material name="red" rgba="1 0 0 1"/>
  </asset>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 1" conaffinity="1" friction="0.6"/>
    <body name="cart" pos="0 0 1" axisangle="1 2 3 25" childclass="limb">
      <joint name="x" type="slide" axis="2 0 0" ref="0.25" range="-1 1"/>
      <joint name="yaw" axis="0 0 1" pos="0.1 0 0.05" ref="20"/>
      <joint name="pitch" class="stiff" pos="0 0.1 0"/>
      <geom type="box" size="0.1" quat="1 2 3 4" material="red"/>
      <geom type="ellipsoid" pos="0.1 0 0" mass="0.7"/>
      <body name="boom" pos="0.2 0 0" xyaxes="0 1 1 -1 0.2 0">
        <joint name="luff" class="stiff" ref="-10" frictionloss="0.2"/>
        <geom fromto="0 0 0 0.3 0.1 0" size="0.02"/>
        <geom type="cylinder" zaxis="0 0 -1" pos="0 0.1 0"/>
        <site name="tip" pos="0.3 0.1 0"/>
        <frame pos="0.3 0 0" euler="0 40 0" childclass="main">
          <body name="hook" zaxis="1 1 0">
            <joint name="reach" type="slide"/>
            <joint name="swivel" type="ball" pos="0 0 0.05"/>
            <inertial pos="0 0 -0.1" mass="0.5" fullinertia="0.003 0.004 0.005 0.0002 -0.0001 0.0003"/>
          </body>
          <geom type="box" fromto="0 0 0 0 0.1 0.1"/>
        </frame>
      </body>
      <body name="weight" pos="-0.2 0 0" euler="30 40 50">
        <joint name="balance" ref="5"/>
        <geom type="mesh" mesh="wedge"/>
        <body pos="0 0 0.1"><inertial pos="0 0 0" euler="10 0 5" mass="0.2" diaginertia="0.001 0.002 0.0025"/></body>
      </body>
    </body>
    <body name="load" pos="1 0 0.5" quat="0 1 1 0"><freejoint name="loose"/><geom pos="0.1 0 0"/></body>
  </worldbody>
  <equality>
    <joint joint1="balance" joint2="luff" polycoef="0 -0.5 0.1 0 0.02"/>
    <connect body1="hook" body2="load" anchor="0 0.1 -0.2"/>
  </equality>
  <contact><exclude body1="cart" body2="load"/></contact>
  <actuator>
    <motor name="winch" joint="luff" gear="40"/>
    <general joint="x" gear="3" gainprm="2"/>
    <motor name="twist" joint="swivel" gear="0 0 5" ctrllimited="false"/>
  </actuator>
</mujoco>
