"""Value types, device protocols and errors that every other package shares."""
