"""What a plan is made of: tasks, and the runs on them."""
