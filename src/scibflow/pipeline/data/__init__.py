"""Reading a user's files, which are never changed, and preparing tasks from them."""
