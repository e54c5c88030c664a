<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's default shared-memory segment is 512 KB, less than one image, so images are lost
  under load. The segment belongs to the publisher: give drivers that you start yourself this
  file too, with FASTRTPS_DEFAULT_PROFILES_FILE.

  UDP stays, for other machines. No discovery locator is set here, so
  ROS_AUTOMATIC_DISCOVERY_RANGE keeps its meaning.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>teleop_shm</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>8192</port_queue_capacity>
      <!-- Do not raise healthy_check_timeout_ms: publishers block on a restarted subscriber. -->
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>teleop_udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="teleop_recorder" is_default_profile="true">
    <rtps>
      <!-- A node often finds older ones only at their next announcement, by default every 3 s. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
      <userTransports>
        <transport_id>teleop_shm</transport_id>
        <transport_id>teleop_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
