"""The web application: the listening test and the console."""
