# docker compose --file docker/compose.yaml up sim      (or real, rviz; or `run --rm tests`)
name: so101

x-image: &image
  image: so101-stack:jazzy
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true

# Fast DDS finds its peers by the network, and then talks to them through shared memory.
x-graph: &graph
  <<: *image
  network_mode: host
  ipc: host
  stop_grace_period: 70s # Docker's 10 s could cut parking short
  environment: &environment
    ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}

services:
  sim:
    <<: *graph
    profiles: [sim]
    command: ros2 launch so101_bringup arm.launch.py ${SO101_ARGUMENTS:-}
    working_dir: /data
    volumes: &files
      - kernels:/var/cache/so101
      - ${SO101_DATA:-../out}:/data

  real:
    <<: *graph
    profiles: [real]
    command: >-
      ros2 launch so101_bringup arm.launch.py hardware_type:=real usb_port:=/dev/so101
      ${SO101_ARGUMENTS:-}
    working_dir: /data
    volumes: *files
    devices:
      - ${SO101_PORT:-/dev/ttyACM0}:/dev/so101
    ulimits:
      rtprio: 50 # for the controller manager's loop

  rviz:
    <<: *graph
    profiles: [rviz]
    command: ros2 launch so101_bringup view.launch.py
    environment:
      <<: *environment
      DISPLAY: ${DISPLAY:-:0}
    volumes:
      - kernels:/var/cache/so101
      - /tmp/.X11-unix:/tmp/.X11-unix:ro

  tests:
    <<: *image
    profiles: [tests]
    command: make test-ros
    shm_size: 1gb
    # The split launch's test makes network namespaces of its own, and mounts /dev/shm in them.
    cap_add: [SYS_ADMIN]
    security_opt: [apparmor=unconfined]

volumes:
  kernels: # what Numba has compiled, so that only the first start is slow
