# Settings for the nodes on the built-in simulator. docs/parameters.md lists all the others.
/**:
  ros__parameters:
    use_sim_time: true
    wait_for_map: true  # The simulator teaches it.
    frames: fixed
    mount:
      z: 0.4
      pitch: 0.1
    incidents:
      disk: 0  # MB; a simulated stop is worth no recording
    rounds:
      log_disk: 0
