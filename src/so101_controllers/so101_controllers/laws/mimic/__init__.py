"""Moving as another arm would under LeRobot's way."""
