"""What the jobs do: run a method, and score its output."""
