"""The study folder, the listening test, the console and the command line."""
