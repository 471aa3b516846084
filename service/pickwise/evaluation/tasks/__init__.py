"""What a simulation does differently for each kind of label."""
