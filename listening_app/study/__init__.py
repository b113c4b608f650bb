"""A study folder: its settings, its database and what can be done to them."""
