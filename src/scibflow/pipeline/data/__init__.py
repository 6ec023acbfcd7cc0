"""A user's files, which are only ever read, and the tasks made from them."""
