"""What is left to play. One `Simulator` plays it, for `simulate` and for `single_course`."""
