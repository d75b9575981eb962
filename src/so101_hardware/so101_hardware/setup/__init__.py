"""Getting an arm ready: surveying, calibrating and configuring its servos."""
