"""What the readings mean: estimation, the watchdog, logs, identification and cameras."""
